import { onTestFinished, vi } from "vitest";

/** Sets a clock of this process ahead, until the function that it gives is called or the test ends. It keeps running. */
export function setAhead(clock: { now(): number }, ms: number) {
  const real = clock.now.bind(clock);
  const spy = vi.spyOn(clock, "now").mockImplementation(() => real() + ms);
  const restore = () => spy.mockRestore();
  onTestFinished(restore);
  return restore;
}
