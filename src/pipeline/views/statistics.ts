import { z } from "zod";
import type { PoolStatus } from "../../model/deploy.ts";
import type { StageName } from "../../model/kinds.ts";
import {
  type CacheUse,
  HostKind,
  type PausedHost,
  type Period,
  type PipelineStatistics,
  type PoolActivity,
  stepMs,
} from "../../model/statistics.ts";
import { Script } from "../../store/redis/script.ts";
import type { Store } from "../../store/store.ts";
import type { Counts } from "../../store/tallies.ts";

const listHolds = new Script("pipeline/views/list-holds");

/** The pipeline now, with all that was counted since Redis was empty. */
export interface Totals {
  pools: PoolStatus[];
  counts: Counts;
  caches: Record<string, CacheUse>;
  paused: PausedHost[];
  unfinished: number;
  /** Of each deploy that waits. */
  holds: string[];
}

/** Reads what the lane's scripts and the cache have counted. */
export class Statistics {
  constructor(
    private readonly store: Store,
    private readonly pools: () => Promise<PoolStatus[]>,
  ) {}

  async over(period: Period): Promise<PipelineStatistics> {
    // First, since its error names a Redis that is away.
    const pools = await this.pools();
    const [steps, paused] = await Promise.all([this.store.tallies.steps(period), this.#paused()]);
    const sum = (name: string): number => steps.reduce((sum, { counts }) => sum + (counts.get(name) ?? 0), 0);
    const use = (kind: string): CacheUse => ({
      hits: sum(`cache:${kind}:hits`),
      misses: sum(`cache:${kind}:misses`),
    });
    return {
      period,
      stepMs: stepMs[period],
      pools: pools.map((pool) => ({
        ...pool,
        total: activity(pool.stage, sum),
        steps: steps.map(({ startedAt, counts }) => ({
          time: new Date(startedAt).toISOString(),
          ...activity(pool.stage, (name) => counts.get(name) ?? 0),
          queued: counts.get(`${pool.stage}:queued`),
          oldestMs: counts.get(`${pool.stage}:oldestMs`),
        })),
      })),
      caches: { tags: use("tags"), render: use("render") },
      paused,
    };
  }

  async totals(): Promise<Totals> {
    const { tallies, cache, keyspace } = this.store;
    const [pools, counts, caches, paused, unfinished, holds] = await Promise.all([
      this.pools(),
      tallies.totals(),
      cache.counts(),
      this.#paused(),
      keyspace.redis.zcard(keyspace.key("unfinished")),
      keyspace.run(listHolds),
    ]);
    return { pools, counts, caches, paused, unfinished, holds: z.array(z.string()).parse(holds) };
  }

  /** A queue that no worker serves runs no script, so its depth has to be looked at from outside. */
  async sample(): Promise<void> {
    const peaks = (await this.pools()).flatMap(({ stage, queued, oldestMs }) => [
      [`${stage}:queued`, queued],
      [`${stage}:oldestMs`, oldestMs],
    ]);
    await this.store.tallies.notePeaks(Object.fromEntries(peaks));
  }

  async #paused(): Promise<PausedHost[]> {
    return (await this.store.leases.paused()).flatMap(({ name, until }) => {
      const [head, ...rest] = name.split("/");
      const kind = HostKind.safeParse(head).data;
      return kind ? [{ kind, name: rest.join("/"), until: new Date(until).toISOString() }] : [];
    });
  }
}

function activity(stage: StageName, count: (name: string) => number): PoolActivity {
  const succeeded = count(`${stage}:succeeded`);
  return {
    succeeded,
    failed: count(`${stage}:failed`),
    retried: count(`${stage}:retried`),
    crashed: count(`${stage}:crashed`),
    meanMs: succeeded > 0 ? Math.round(count(`${stage}:ms`) / succeeded) : undefined,
  };
}
