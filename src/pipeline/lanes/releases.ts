import { isFinal } from "../../model/deploy.ts";
import { releases } from "../../model/kinds.ts";
import { historyOf, type Lane } from "./lane.ts";
import { type DeployHead, kindOf } from "./record.ts";

// What a lane's history says of its app. Each needs a lane that was read with its history.

export function isCorrection(deploy: DeployHead): boolean {
  return kindOf(deploy).purpose === "drift";
}

export function isRollback(deploy: DeployHead): boolean {
  const { purpose, writes } = kindOf(deploy);
  return purpose === "restore" && writes;
}

export function isRemoval(deploy: DeployHead): boolean {
  return kindOf(deploy).purpose === "removal";
}

/** A release is a deploy that succeeded. A correction stands for the one that it restored. */
export function isRelease({ state, content }: Pick<DeployHead, "state" | "content">): boolean {
  return state === "succeeded" && content !== undefined;
}

/** A release from elsewhere that an inventory has named, and whose objects are not to be had. */
export function isOnlyNamed(deploy: DeployHead): boolean {
  return deploy.state === "succeeded" && deploy.content === undefined && releases(kindOf(deploy));
}

/** What was asked of the app, newest first: neither refusals nor corrections. */
export function attemptsIn(lane: Lane): DeployHead[] {
  return historyOf(lane).filter((deploy) => !deploy.refused && !isCorrection(deploy));
}

/** The deploys that have had their way with the cluster, wholly or in part, newest first. */
export function writersIn(lane: Lane): DeployHead[] {
  return attemptsIn(lane).filter(({ state, effect, admittedAt }) =>
    isFinal(state) ? state === "succeeded" || effect === "changed" : admittedAt !== undefined,
  );
}

/** The deploy whose content the cluster was last given. */
export function lastWriter(lane: Lane): DeployHead | undefined {
  return writersIn(lane)[0];
}

/** The last writer, if it has not succeeded and the cluster may thus differ from the applied deploy. */
export function partialWriter(lane: Lane): DeployHead | undefined {
  const last = lastWriter(lane);
  if (!last || last.state === "succeeded") return undefined;
  const isAsApplied = last.content === lane.deploys.get(lane.applied ?? "")?.content;
  return isAsApplied && !isRemoval(last) && writersIn(lane)[1]?.state === "succeeded" ? undefined : last;
}

/** The deploy that stands for the lane in lists. A refusal does only if there is no other. */
export function latestOf(lane: Lane): DeployHead | undefined {
  const history = historyOf(lane);
  // Nor does a rollout that stopped short of the lane hide a failure there.
  const reached = attemptsIn(lane).find(({ minor }) => minor !== "unreached");
  const hidesFailure = ({ minor }: DeployHead): boolean =>
    minor === "unreached" && !!reached && tellsOfFailure(reached);
  const newest = history.find((deploy) => !deploy.refused && !hidesFailure(deploy));
  const attempt = attemptsIn(lane).find((deploy) => !hidesFailure(deploy));
  if (!newest?.finishedAt || !attempt || newest === attempt) return newest ?? history[0];
  // A correction hides neither a failure nor a deploy that it went by.
  const wentBy = (attempt.finishedAt ?? Number.POSITIVE_INFINITY) > newest.finishedAt;
  return wentBy || (newest.state === "succeeded" && tellsOfFailure(attempt)) ? attempt : newest;
}

function tellsOfFailure({ state, terms }: DeployHead): boolean {
  return state !== "succeeded" || terms.trigger.kind === "failure";
}

/** The last rollback, unless a deploy has written since. It may be unfinished, or have failed. */
export function rollbackInEffect(lane: Lane): DeployHead | undefined {
  for (const deploy of attemptsIn(lane)) {
    const hasWritten = isFinal(deploy.state) ? deploy.effect === "changed" : deploy.admittedAt !== undefined;
    if (isRollback(deploy) && (hasWritten || deploy.state === "succeeded" || !isFinal(deploy.state)))
      return deploy;
    if (hasWritten) return undefined;
  }
  return undefined;
}

/**
 * What `rollback` restores: the newest release that differs from what the cluster was last given, and that no
 * rollback has turned away from. After a rollback that did not succeed, it is what that one meant to restore.
 */
export function rollbackTarget(lane: Lane): DeployHead | undefined {
  const writers = writersIn(lane);
  const [last] = writers;
  const candidates = historyOf(lane).filter(isRelease);
  if (last && isRollback(last) && last.state !== "succeeded") {
    return candidates.find(({ content }) => content === last.content);
  }
  const unwanted = new Set([last?.content]);
  for (const [at, deploy] of writers.entries()) {
    // Going past it would undo more than was asked for.
    if (isOnlyNamed(deploy)) return undefined;
    if (isRelease(deploy) && !unwanted.has(deploy.content)) return deploy;
    if (isRollback(deploy)) {
      unwanted.add(writers.slice(at).find(({ content }) => content !== deploy.content)?.content);
    }
  }
  return undefined;
}

/** Why the cluster cannot be corrected to the lane's applied deploy, if it cannot. */
export function obstacleToCorrection(lane: Lane): string | undefined {
  const [last, applied] = [lastWriter(lane), lane.deploys.get(lane.applied ?? "")];
  if (last && !isFinal(last.state))
    return `Deploy ${last.id} of ${lane.name} is still at work, so nothing has drifted.`;
  if (!last || !applied || last.content === applied.content) return undefined;
  return `Deploy ${last.id} changed ${lane.name} and has not succeeded, so there is nothing to correct it to. Deploy again, or roll back.`;
}

/** What the lane has last tried. A deletion that ended before it changed anything has left the app as it was. */
export function lastAttempt(lane: Lane): DeployHead | undefined {
  return attemptsIn(lane).find(
    (deploy) =>
      !isRemoval(deploy) ||
      !isFinal(deploy.state) ||
      deploy.state === "succeeded" ||
      deploy.effect === "changed",
  );
}

/** Whether the app is deleted or being deleted. A deletion that was called off does not count. */
export function isDeleted(lane: Lane): boolean {
  const last = lastAttempt(lane);
  return !!last && isRemoval(last) && last.state !== "cancelled" && last.state !== "superseded";
}
