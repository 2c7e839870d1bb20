import { isFinal } from "../../../model/deploy.ts";
import { sha256 } from "../../../model/digest.ts";
import type { LaneChange } from "../change.ts";
import { headOf, historyOf, isLater, type Lane } from "../lane.ts";
import { type DeployHead, type Fields, isAutomatic, type Minor } from "../record.ts";
import {
  isCorrection,
  isRelease,
  isRollback,
  latestOf,
  rollbackInEffect,
  rollbackTarget,
  writersIn,
} from "../releases.ts";

/** Whoever follows a deploy that has only just ended can still read it for this long. */
const graceMs = 60_000;
/** Someone may well look a refusal up, since it is their request's answer. */
const refusalGraceMs = 600_000;

/** Why a deploy that has just ended tells nothing new of its app, if it does not. */
export function minorOf(deploy: DeployHead, lane: Lane): Minor | undefined {
  if (deploy.refused) return "refused";
  if (deploy.terms.rollout && deploy.admittedAt === undefined && deploy.state !== "failed")
    return "unreached";
  if (!isAutomatic(deploy) || isRollback(deploy) || deploy.state === "cancelled") return undefined;
  const earlier = historyOf(lane).filter(
    (other) => isLater(deploy, other) && isFinal(other.state) && !other.minor,
  );
  if (isFailedAttempt(deploy)) return faultOf(deploy) === lane.failure ? "repeated" : undefined;
  if (deploy.state !== "succeeded") {
    const [last] = earlier;
    return last?.state === deploy.state && faultOf(last) === faultOf(deploy) ? "repeated" : undefined;
  }
  if (deploy.effect === "changed") return undefined;
  // One that finishes another's rollout writes nothing, yet is the only release of its content. A lane
  // without history has lost Redis, and finds its objects as it left them.
  const applied = headOf(lane, lane.applied);
  const isAsBefore = applied ? applied.content === deploy.content : earlier.length === 0;
  return isAsBefore ? "unchanged" : undefined;
}

/** What a deploy has changed since the lane's applied one, if its files are the same. */
export function changedOnly({ inputs, content }: DeployHead, lane: Lane): Fields["changedOnly"] {
  const applied = headOf(lane, lane.applied);
  if (!content || content === applied?.content || !inputs || inputs.files !== applied?.inputs?.files)
    return undefined;
  const changed = (["values", "images"] as const).filter((part) => inputs[part] !== applied.inputs?.[part]);
  return changed.length > 0 ? changed : undefined;
}

export function isFailedAttempt(deploy: DeployHead): boolean {
  return deploy.state === "failed" && !deploy.refused && !isCorrection(deploy);
}

/**
 * What makes two failures the same: what the app was made from, and what the error is about. The revision is no
 * part of it, since commits to other apps of a repository change that. Nor are details such as a pod's name.
 */
export function faultOf({ content, inputs, error }: DeployHead): string {
  const made = content ?? inputs;
  const message = error?.message.replace(/\b[0-9a-f]{7,}\b/g, "");
  return sha256(JSON.stringify([made, error?.stage, made ? message?.split(/: |\n/, 1) : message])).slice(
    0,
    32,
  );
}

/**
 * Keeps the newest `keep` deploys. Minor ones do not count: only the newest refusal stays, and the newest of the
 * others. Nor is anything dropped that the lane's rules still ask about.
 */
export function trimHistory(change: LaneChange): void {
  const { lane } = change;
  const history = historyOf(lane);
  const writers = writersIn(lane);
  const [latest, previous] = [latestOf(lane), rollbackTarget(lane)];
  if (lane.latest !== latest?.id || lane.previous !== previous?.id) {
    change.updateLane({ latest: latest?.id, previous: previous?.id });
  }
  const release = writers.find(isRelease);
  const spared = new Set([
    ...[latest, previous, headOf(lane, lane.applied), writers[0], release, rollbackInEffect(lane)],
    // The way back from that release, for when the unsuccessful deploys after it have been undone.
    release && rollbackTarget(upTo(lane, release)),
    headOf(lane, lane.spared),
    history.find(({ minor }) => minor === "refused"),
    history.find(({ minor }) => minor && minor !== "refused"),
  ]);
  const counted = history.filter(({ state, minor }) => isFinal(state) && !minor);
  const kept = new Set([...counted.slice(0, history[0]?.keep), ...spared]);
  for (const deploy of history.filter((one) => isFinal(one.state) && !kept.has(one))) {
    const isRecent = deploy.minor || change.now - (deploy.finishedAt ?? 0) < graceMs;
    change.expire(
      deploy.id,
      deploy.refused || deploy.minor === "unreached" ? refusalGraceMs : isRecent ? graceMs : 0,
    );
  }
}

function upTo(lane: Lane, last: DeployHead): Lane {
  return { ...lane, deploys: new Map([...lane.deploys].filter(([, deploy]) => !isLater(deploy, last))) };
}
