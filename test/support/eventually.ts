import { vi } from "vitest";

/** Repeats `check` until it stops throwing, and gives its result. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 30_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 100 });
}
