import type { Deploy } from "../model/deploy.ts";
import { UsageError } from "../model/errors.ts";

export const ExitStatus = { done: 0, failed: 1, usage: 2, stopped: 3 } as const;

/** The user or a signal stopped the command. */
export class Interrupted extends Error {
  override name = "Interrupted";
}

export function statusOfError(error: unknown): number {
  if (error instanceof Interrupted) return ExitStatus.stopped;
  return error instanceof UsageError ? ExitStatus.usage : ExitStatus.failed;
}

/** Of deploys that were followed to their end. A failure counts for more than a cancellation. */
export function statusOfDeploys(deploys: readonly Deploy[]): number {
  if (deploys.some(({ state }) => state === "failed")) return ExitStatus.failed;
  return deploys.every(({ state }) => state === "succeeded") ? ExitStatus.done : ExitStatus.stopped;
}
