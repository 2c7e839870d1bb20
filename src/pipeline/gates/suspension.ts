import { isFinal } from "../../model/deploy.ts";
import type { Lane } from "../lanes/lane.ts";
import { type DeployHead, isAutomatic, kindOf } from "../lanes/record.ts";
import { isRollback } from "../lanes/releases.ts";
import type { Gate, Question } from "./gate.ts";

export const suspension: Gate = {
  moments: ["submission", "start", "write", "inventory"],
  ask({ moment, deploy, lane }) {
    const { suspension } = lane;
    if (!suspension?.suspended || kindOf(deploy).suspension !== "obeys" || mayResume(deploy, lane))
      return undefined;
    // Another install may have ended its suspension since, and only the inventory can say so.
    const isAdopted = lane.adoptedSuspension === suspension.at;
    if (isAdopted !== (moment === "inventory") || deploy.admittedAt !== undefined) return undefined;
    // It queues behind a deploy that is to end the suspension, and is asked again at its turn.
    if (moment === "submission" && resumersIn(lane).some(({ id }) => id !== deploy.id)) return undefined;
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
  return !!terms.options.resume && createdAt >= lastSuspendedAt(lane);
}

function resumersIn(lane: Lane): DeployHead[] {
  const since = lastSuspendedAt(lane);
  return [...lane.deploys.values()].filter(
    ({ state, terms, createdAt }) => terms.options.resume && !isFinal(state) && createdAt >= since,
  );
}

/** A rollback leaves the time of an earlier suspension as it is. */
function lastSuspendedAt({ suspension, deploys }: Lane): number {
  const rollbacks = [...deploys.values()].filter(
    (deploy) => isRollback(deploy) && !isFinal(deploy.state) && !isAutomatic(deploy),
  );
  return Math.max(suspension ? Date.parse(suspension.at) : 0, ...rollbacks.map(({ createdAt }) => createdAt));
}
