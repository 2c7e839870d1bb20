import { fieldsSet } from "../../model/options.ts";
import { isByGate } from "../lanes/hold.ts";
import { type DeployHead, isAutomatic, kindOf } from "../lanes/record.ts";
import { isCorrection, isRollback } from "../lanes/releases.ts";

/** Whether `later` may begin while `waiting` is unfinished. It supersedes that one if it passes all its gates. */
export function goesAheadOf(later: DeployHead, waiting: DeployHead): boolean {
  // A correction supersedes nothing, so it can only go by a deploy that has not written.
  if (isCorrection(later)) return waiting.admittedAt === undefined && kindOf(waiting).purpose === "source";
  if (isRollback(waiting) && isAutomatic(later)) return false;
  // Until that one has ended the suspension, this one could only be refused.
  const needsResume = kindOf(later).suspension === "obeys" && !later.terms.options.resume;
  return !(waiting.terms.options.resume && needsResume);
}

/** Whether a deploy that has come to a hold makes an older one, which waits at the same, needless. */
export function replacesAtHold(later: DeployHead, older: DeployHead): boolean {
  const { hold } = later;
  if (!isAutomatic(later) || isCorrection(later) || !(isByGate(hold) || hold?.on === "retry")) return false;
  // Which of two rollouts goes on is decided for all their members at once.
  if (later.terms.rollout !== undefined || older.terms.rollout !== undefined) return false;
  if (older.hold?.on !== hold?.on || older.admittedAt !== undefined) return false;
  // It must do all that the older one was asked to.
  const { options, basedOn } = older.terms;
  const isPlain =
    kindOf(older).purpose === "source" && fieldsSet(options).length === 0 && basedOn === undefined;
  return isPlain && (later.sources !== "deployed" || older.sources === "deployed");
}
