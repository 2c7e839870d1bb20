import type { Deploy } from "../model/deploy.ts";
import { UsageError } from "../model/errors.ts";
import type { Rollout } from "../model/rollout.ts";

export const ExitStatus = { done: 0, failed: 1, usage: 2, stopped: 3 } as const;

/** The user or a signal stopped the command. */
export class Interrupted extends Error {
  override name = "Interrupted";
}

export function statusOfError(error: unknown): number {
  if (error instanceof Interrupted) return ExitStatus.stopped;
  return error instanceof UsageError ? ExitStatus.usage : ExitStatus.failed;
}

/** Of deploys and rollouts that were followed to their end. A failure counts for more than a cancellation. */
export function statusOfOutcomes(outcomes: readonly (Deploy | Rollout)[]): number {
  if (outcomes.some(({ state }) => state === "failed" || state === "halted")) return ExitStatus.failed;
  return outcomes.every(({ state }) => state === "succeeded") ? ExitStatus.done : ExitStatus.stopped;
}
