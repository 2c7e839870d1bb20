import type { Deploy, PoolStatus } from "../../model/deploy.ts";
import type { Health } from "../../model/health.ts";
import { type LaneSummary, lastTried } from "../../model/lane-summary.ts";
import { count, duration } from "../format.ts";

/** A lane's latest is a refusal only if it has had nothing else, and that is no fault to look into. */
export function hasFailed(lane: LaneSummary): boolean {
  const tried = lastTried(lane);
  return (tried?.state === "failed" && !tried.refused) || (wasRolledBack(lane) && !wentWithRollout(lane));
}

/** `onFailure` has restored it, so it runs well, but not what its source asks for. */
export function wasRolledBack(lane: LaneSummary): boolean {
  const tried = lastTried(lane);
  return tried?.trigger.kind === "failure" && tried.state === "succeeded";
}

/** Its own deploy did not fail: a rollout that halted has taken it back. */
export function wentWithRollout(lane: LaneSummary): boolean {
  return wasRolledBack(lane) && !!lane.undone?.rollout && lane.undone.state !== "failed";
}

function isInProgress(lane: LaneSummary): boolean {
  const tried = lastTried(lane);
  return !!tried && !tried.finishedAt;
}

/** It waits for a freeze, an approval or a rollout. */
export function isAtSafeguard({ hold }: Pick<Deploy, "hold">): boolean {
  return hold?.on === "freeze" || hold?.on === "approval" || hold?.on === "rollout";
}

export function healthOf({ health }: LaneSummary): Health {
  return health ?? { state: "unknown" };
}

/** A deploy has changed the cluster and stopped short of success, and no other is on its way to mend that. */
export function isPartlyApplied(lane: LaneSummary): boolean {
  return !!lane.partial && !!lastTried(lane)?.finishedAt && !lane.outranked;
}

interface Condition {
  name: string;
  tone: Tone;
  holds(lane: LaneSummary): boolean;
  /** Many installs never have it, so it is listed only while some lane does. */
  isRare?: boolean;
}

/** Whatever the list of apps can be narrowed to. */
export const conditions: Record<string, Condition> = {
  degraded: { name: "Degraded", tone: "bad", holds: (lane) => healthOf(lane).state === "degraded" },
  failed: { name: "Failed", tone: "bad", holds: hasFailed },
  halted: { name: "Halted", tone: "warn", holds: ({ halted }) => !!halted, isRare: true },
  active: { name: "In progress", tone: "busy", holds: isInProgress },
  held: { name: "Held", tone: "busy", holds: ({ held }) => !!held, isRare: true },
  drifted: { name: "Drifted", tone: "warn", holds: ({ drift }) => drift?.state === "drifted" },
  suspended: { name: "Suspended", tone: "warn", holds: ({ suspension }) => !!suspension },
};

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

/** Short deploys keep their place in the list, or it would never hold still. */
const slowMs = 60_000;
const behindMs = 10_000;

/** Lower comes first. */
export function urgency(lane: LaneSummary, now: number): number {
  const { halted, drift } = lane;
  const tried = lastTried(lane);
  const troubles = [
    healthOf(lane).state === "degraded",
    hasFailed(lane) || isPartlyApplied(lane) || !!halted,
    // A rollout's member is old by the time that its step comes.
    !!tried && !tried.finishedAt && !tried.rollout && now - Date.parse(tried.createdAt) > slowMs,
    drift?.state === "drifted",
  ];
  return [...troubles, true].indexOf(true);
}

export interface PoolTrouble {
  tone: Tone;
  name: string;
  advice: string;
}

export function poolTrouble(pool: PoolStatus): PoolTrouble | undefined {
  const { stage, workers, queued, active, waiting, oldestMs } = pool;
  const jobs = queued + active + waiting;
  const start = `"towline worker ${stage}"`;
  if (workers === 0 && jobs > 0) {
    const advice = `The ${stage} pool has ${count(jobs, "job")} and no worker. Start one with ${start}.`;
    return { tone: "bad", name: "Stuck", advice };
  }
  if (workers === 0) return { tone: "warn", name: "No worker", advice: `Start one with ${start}.` };
  if (oldestMs < behindMs) return undefined;
  const advice = `A job has been queued for the ${stage} pool for ${duration(oldestMs)}. Add a worker, or raise pools.${stage}.concurrency.`;
  return { tone: "warn", name: "Behind", advice };
}
