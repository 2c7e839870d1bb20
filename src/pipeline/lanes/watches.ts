import { randomUUID } from "node:crypto";
import { z } from "zod";
import { HealthState, type Observation, Running, unwatched } from "../../model/health.ts";
import type { Keyspace } from "../../store/redis/keyspace.ts";
import { json } from "./record.ts";
import * as scripts from "./scripts.ts";

/** One watcher's hold on one cluster. */
export interface WatchLease {
  cluster: string;
  /** New each time that the cluster is taken. */
  term: string;
  /** How many writes Redis has confirmed under it. */
  serial: number;
}

const StoredVerdict = json(
  z.object({
    state: HealthState,
    since: z.number(),
    message: z.string().optional(),
    running: json(Running).optional(),
    /** When it last turned `degraded`. */
    degraded: z.object({ at: z.number(), message: z.string().optional() }).optional(),
  }),
);
export type Verdict = z.infer<typeof StoredVerdict>;

const Terms = z.array(z.tuple([z.string(), z.string()]));

/** Which watcher has which cluster, and what each has seen of its lanes. */
export class Watches {
  constructor(private readonly keyspace: Keyspace) {}

  /** For each lane, in order. */
  async observations(lanes: readonly string[]): Promise<Observation[]> {
    return (await this.verdicts(lanes)).map(observationOf);
  }

  /** Likewise. Nothing for a lane that no watcher follows. */
  async verdicts(lanes: readonly string[]): Promise<(Verdict | undefined)[]> {
    const stored = z
      .array(z.string())
      .parse(await this.keyspace.run(scripts.readHealth, JSON.stringify(lanes)));
    return stored.map((text) => (text === "" ? undefined : StoredVerdict.parse(text)));
  }

  /**
   * Gives the watcher's leases for the next `ttlMs`. One of `held` that is not among them is lost, even if its
   * cluster is: Redis has then forgotten some of what was recorded under it.
   */
  async claim(
    watcher: string,
    { wanted, held, ttlMs }: { wanted: Iterable<string>; held: readonly WatchLease[]; ttlMs: number },
  ): Promise<WatchLease[]> {
    const known = new Map(held.map((lease) => [lease.cluster, lease]));
    const asked = Object.fromEntries([...wanted].map((cluster) => [cluster, known.get(cluster) ?? {}]));
    const terms = await this.keyspace.run(
      scripts.claimWatches,
      ...[watcher, randomUUID(), Math.ceil(ttlMs), JSON.stringify(asked)],
    );
    return Terms.parse(terms).map(([cluster, term]) => {
      const lease = known.get(cluster);
      return lease?.term === term ? lease : { cluster, term, serial: 0 };
    });
  }

  /** Appends an event for each change of state. A lane without an observation is forgotten. False if the lease is lost. */
  async record(
    lease: WatchLease,
    news: readonly [lane: string, Observation | undefined][],
  ): Promise<boolean> {
    const verdicts = news.map(([lane, seen]) => ({
      lane,
      state: seen?.health.state,
      // Lua's JSON reader refuses half a surrogate pair.
      message: seen?.health.message?.replace(/\p{Surrogate}/gu, "\ufffd"),
      running: seen?.running && JSON.stringify(seen.running),
    }));
    const { cluster, term } = lease;
    const serial = await this.keyspace.run(
      scripts.recordHealth,
      ...[cluster, term, lease.serial, JSON.stringify(verdicts)],
    );
    if (typeof serial !== "number") return false;
    lease.serial = serial;
    return true;
  }
}

function observationOf(verdict: Verdict | undefined): Observation {
  if (!verdict) return { health: unwatched };
  const { state, since, running, ...stored } = verdict;
  const message = stored.message ?? (state === "unknown" ? "Its watcher is starting." : undefined);
  return {
    health: { state, since: new Date(since).toISOString(), ...(message && { message }) },
    ...(running && { running }),
  };
}
