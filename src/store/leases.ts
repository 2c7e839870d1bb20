import { randomUUID } from "node:crypto";
import { z } from "zod";
import { Busy } from "../model/errors.ts";
import type { Keyspace } from "./redis/keyspace.ts";
import { Script } from "./redis/script.ts";

const take = new Script("store/lua/take-lease");
const renew = new Script("store/lua/renew-lease");
const pause = new Script("store/lua/pause-host");
const listPaused = new Script("store/lua/list-paused-hosts");

const PausedReply = z.array(z.tuple([z.string(), z.number()]));

/** Longer than a deploy at a limit waits between two tries. */
const reservationMs = 3000;

export interface Lease {
  release(): void;
}

/** Limits that hold across all workers. A lease renews itself, and so lapses soon after its holder dies. */
export class Leases {
  constructor(
    private readonly keyspace: Keyspace,
    private readonly ttlMs = 10_000,
  ) {}

  /**
   * Nothing when all `limit` leases are taken. Throws `Busy` while `name` is paused. `urgent` names a taker for whom
   * the next free lease is then kept, from all takers that are not urgent.
   */
  async take(name: string, limit: number, urgent = ""): Promise<Lease | undefined> {
    const { keyspace, ttlMs } = this;
    const holder = randomUUID();
    const answer = Number(await keyspace.run(take, name, holder, limit, ttlMs, urgent, reservationMs));
    if (answer > 0) throw new Busy(`${name}, which is paused after a timeout or a 429`, answer, name);
    if (answer < 0) return undefined;
    // While Redis is away a renewal or release fails, and the lease lapses by itself.
    const lapse = (): void => {};
    const renewal = setInterval(
      () => keyspace.run(renew, name, holder, ttlMs).catch(lapse),
      ttlMs / 4,
    ).unref();
    return {
      release: () => {
        clearInterval(renewal);
        keyspace.redis.zrem(keyspace.key("lease", name), holder).catch(lapse);
      },
    };
  }

  async pause(name: string, ms: number): Promise<void> {
    await this.keyspace.run(pause, name, Math.ceil(ms));
  }

  /** The soonest to resume first. */
  async paused(): Promise<{ name: string; until: number }[]> {
    return PausedReply.parse(await this.keyspace.run(listPaused)).map(([name, until]) => ({ name, until }));
  }
}
