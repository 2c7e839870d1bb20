import { type Lane, unfinishedIn } from "../lanes/lane.ts";
import { isAutomatic, kindOf } from "../lanes/record.ts";
import type { Gate, Question } from "./gate.ts";

export const suspension: Gate = {
  moments: ["submission", "start", "write"],
  ask({ moment, deploy, lane }) {
    const { suspension } = lane;
    if (!suspension?.suspended || kindOf(deploy).suspension !== "obeys" || mayResume(deploy, lane))
      return undefined;
    // It queues behind a deploy that is to end the suspension, and is asked again at its turn.
    const isAhead = ({ id }: Question["deploy"]): boolean => id !== deploy.id;
    const resuming = unfinishedIn(lane).some((other) => isAhead(other) && mayResume(other, lane));
    if (moment === "submission" && resuming) return undefined;
    const { app, target } = deploy.terms;
    const { by, at, reason } = suspension;
    return {
      answer: "refuse",
      reason: `${app} at ${target} was suspended by ${by} at ${at}${reason ? ` (${reason})` : ""}. Run "towline resume ${app}", or deploy with --resume.`,
    };
  },
};

/** `resume` answers the suspension that there was when it was asked for, and none that was asked for since. */
export function mayResume({ terms, createdAt }: Question["deploy"], lane: Lane): boolean {
  if (!terms.options.resume || Date.parse(lane.suspension?.at ?? "") > createdAt) return false;
  // A rollback leaves the time of an earlier suspension as it is.
  return !unfinishedIn(lane).some(
    (other) => kindOf(other).suspension === "begins" && !isAutomatic(other) && other.createdAt > createdAt,
  );
}
