import { DeployState, HoldKind, isFinal, type PoolStatus } from "../../model/deploy.ts";
import { DeployKind, StageName } from "../../model/kinds.ts";
import { RolloutState } from "../../model/rollout.ts";
import { AttemptResult, DeliveryResult, durationBoundsMs, HostKind } from "../../model/statistics.ts";
import type { Totals } from "../../pipeline/views/statistics.ts";
import { type Fault, faultNames } from "../../store/redis/faults.ts";
import type { RedisReport } from "../../store/redis/report.ts";
import type { Counts } from "../../store/tallies.ts";

export interface Sample {
  value: number;
  labels: Record<string, string | number>;
  /** For the parts of a histogram. */
  metricName?: string;
}

/** A metric in prom-client's JSON form. */
export interface Family {
  name: string;
  help: string;
  type: "gauge" | "counter" | "histogram";
  values: Sample[];
}

const family =
  (type: Family["type"]) =>
  (name: string, help: string, values: Sample[] | number): Family => ({
    name: `towline_${name}`,
    help,
    type,
    values: Array.isArray(values) ? values : [{ labels: {}, value: values }],
  });
export const gauge = family("gauge");
const [counter, histogram] = [family("counter"), family("histogram")];

interface RedisState {
  isUp: boolean;
  /** What became of a write. Nothing if Redis did not say. */
  writes: "taken" | Fault | undefined;
  memory: RedisReport["memory"];
}

/** Redis, as this process finds it. */
export function redisFamilies({ isUp, writes, memory }: RedisState): Family[] {
  const faults = faultNames.map((cause) => ({ labels: { cause }, value: Number(writes === cause) }));
  return [
    gauge("redis_up", "Whether this process could read the other metrics from Redis.", Number(isUp)),
    gauge("redis_writable", "Whether Redis takes this process's writes.", Number(writes === "taken")),
    gauge("redis_fault", "Why a Redis that answers takes no writes.", faults),
    gauge("redis_memory_bytes", "Memory that Redis holds against its maxmemory.", memory?.used ?? []),
    gauge("redis_max_memory_bytes", "The maxmemory of Redis, or 0 for none.", memory?.limit ?? []),
  ];
}

/** What only this process knows. */
export function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  return [
    counter("process_cpu_seconds_total", "Processor time of this process.", (user + system) / 1e6),
    gauge("process_resident_memory_bytes", "Memory of this process.", process.memoryUsage.rss()),
  ];
}

/** What all processes share. A series starts at 0, since `increase()` misses the first event of one that does not. */
export function sharedFamilies({ pools, counts, caches, paused, unfinished, holds }: Totals): Family[] {
  const count = (...name: string[]): number => counts.get(name.join(":")) ?? 0;
  const byPool = (read: (pool: PoolStatus) => number): Sample[] =>
    pools.map((pool) => ({ labels: { stage: pool.stage }, value: read(pool) }));
  const byCache = (field: "hits" | "misses"): Sample[] =>
    [...new Set(["render", "tags", ...Object.keys(caches)])].map((cache) => ({
      labels: { cache },
      value: caches[cache]?.[field] ?? 0,
    }));

  const depths = byPool(({ queued }) => queued);
  const ages = byPool(({ oldestMs }) => oldestMs / 1000);
  const active = byPool(({ active }) => active);
  const waiting = byPool(({ waiting }) => waiting);
  const workers = byPool(({ workers }) => workers);
  const retries = byPool(({ stage }) => count(stage, "retried"));
  const attempts = StageName.options.flatMap((stage) =>
    AttemptResult.options.map((result) => ({ labels: { stage, result }, value: count(stage, result) })),
  );
  const durations = StageName.options.flatMap((stage) => durationsOf(stage, counts));
  const outcomes = DeployKind.options.flatMap((kind) =>
    DeployState.options
      .filter(isFinal)
      .map((state) => ({ labels: { kind, state }, value: count("deploys", kind, state) })),
  );
  const held = HoldKind.options.map((hold) => ({
    labels: { hold },
    value: holds.filter((on) => on === hold).length,
  }));
  const rollouts = RolloutState.exclude(["running"]).options.map((state) => ({
    labels: { state },
    value: count("rollouts", state),
  }));
  const hosts = HostKind.options.map((kind) => ({
    labels: { kind },
    value: paused.filter((host) => host.kind === kind).length,
  }));
  const deliveries = DeliveryResult.options.map((result) => ({
    labels: { result },
    value: count("notifications", result),
  }));

  return [
    gauge("queue_depth", "Jobs that are queued for a free slot.", depths),
    gauge("queue_oldest_age_seconds", "How long the oldest queued job has been queued.", ages),
    gauge("queue_active", "Jobs that a worker is running.", active),
    gauge("queue_waiting", "Jobs that wait for readiness, a retry or a limit.", waiting),
    gauge("pool_workers", "Processes that serve the pool.", workers),
    counter("stage_attempts_total", "Attempts at a stage, by how they ended.", attempts),
    counter("stage_retries_total", "Attempts that met a transient error and were tried again.", retries),
    histogram("stage_duration_seconds", "Working time of stages that succeeded, without waits.", durations),
    counter("deploys_total", "Deploys that have ended.", outcomes),
    gauge("deploys_unfinished", "Deploys that have begun and not ended.", unfinished),
    gauge("deploys_held", "Deploys that wait, by what for.", held),
    counter("rollouts_total", "Rollouts that have ended, other than minor ones.", rollouts),
    counter("cache_hits_total", "Answers that a cache had.", byCache("hits")),
    counter("cache_misses_total", "Answers that a cache lacked.", byCache("misses")),
    gauge("paused_hosts", "Hosts that are left alone after a timeout or a 429.", hosts),
    counter("notifications_total", "Attempts to send a notification, by how they ended.", deliveries),
  ];
}

function durationsOf(stage: StageName, counts: Counts): Sample[] {
  const count = (name: string): number => counts.get(`${stage}:${name}`) ?? 0;
  const part = (suffix: string, value: number, labels: Sample["labels"] = {}): Sample => ({
    metricName: `towline_stage_duration_seconds_${suffix}`,
    labels: { stage, ...labels },
    value,
  });
  let within = 0;
  const buckets = durationBoundsMs.map((bound) => {
    within += count(`within:${bound}`);
    return part("bucket", within, { le: bound / 1000 });
  });
  return [
    ...buckets,
    part("bucket", count("succeeded"), { le: "+Inf" }),
    part("sum", count("ms") / 1000),
    part("count", count("succeeded")),
  ];
}
