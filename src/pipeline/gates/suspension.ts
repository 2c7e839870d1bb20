import { isFinal } from "../../model/deploy.ts";
import type { Lane } from "../lanes/lane.ts";
import { sharedQueues } from "../lanes/queues.ts";
import { type DeployHead, isAutomatic, kindOf } from "../lanes/record.ts";
import { isRollback } from "../lanes/releases.ts";
import type { Gate, Question } from "./gate.ts";

/** No event tells of the end of another install's suspension. */
const recheckMs = 60_000;

/** It refuses a deploy, and holds a rollout's step. */
export const suspension: Gate = {
  moments: ["submission", "start", "write", "inventory"],
  ask({ moment, deploy, lane }) {
    const { suspension } = lane;
    if (!suspension?.suspended || kindOf(deploy).suspension !== "obeys" || mayResume(deploy, lane))
      return undefined;
    const { app, target } = deploy.terms;
    const { by, at, reason } = suspension;
    const described = `${app} at ${target} was suspended by ${by} at ${at}${reason ? ` (${reason})` : ""}`;
    const { hold } = deploy;
    if (hold?.on === "rollout" && hold.awaits === "resume" && lane.now < (hold.until ?? 0))
      return { answer: "hold", hold };
    // Another install may have ended its suspension since, and only the inventory can say so.
    const isAdopted = lane.adoptedSuspension === suspension.at;
    if (isAdopted !== (moment === "inventory") || deploy.admittedAt !== undefined) return undefined;
    // It queues behind a deploy that is to end the suspension, and is asked again at its turn.
    if (moment === "submission" && resumersIn(lane).some(({ id }) => id !== deploy.id)) return undefined;
    // A command that runs its own pools cannot wait for that.
    if (deploy.terms.rollout === undefined || deploy.queues !== sharedQueues)
      return {
        answer: "refuse",
        reason: `${described}. Run "towline resume ${app}", or deploy with --resume.`,
      };
    const until = isAdopted ? lane.now + recheckMs : undefined;
    const waitsFor = `"towline resume ${app} -t ${target}": ${described}`;
    return { answer: "hold", hold: { on: "rollout", awaits: "resume", reason: waitsFor, until } };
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
