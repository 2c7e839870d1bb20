import { randomUUID } from "node:crypto";
import { z } from "zod";
import { Busy } from "../model/errors.ts";
import { type Keyspace, Script } from "./redis/keyspace.ts";

/** Gives 0 for a lease, -1 when none is free, or else how many milliseconds the host stays paused. */
const take = new Script(`
local name, holder, limit, ttl = args[1], args[2], tonumber(args[3]), args[4]
local pausedUntil = tonumber(redis.call("ZSCORE", prefix .. "paused", name) or 0)
if pausedUntil > now then return pausedUntil - now end
local key = prefix .. "lease:" .. name
redis.call("ZREMRANGEBYSCORE", key, "-inf", now)
if redis.call("ZCARD", key) >= limit then return -1 end
redis.call("ZADD", key, now + ttl, holder)
redis.call("PEXPIRE", key, ttl)
return 0
`);

const renew = new Script(`
local key = prefix .. "lease:" .. args[1]
if redis.call("ZADD", key, "XX", "CH", now + args[3], args[2]) == 1 then redis.call("PEXPIRE", key, args[3]) end
`);

const pause = new Script(`
redis.call("ZREMRANGEBYSCORE", prefix .. "paused", "-inf", now)
redis.call("ZADD", prefix .. "paused", "GT", now + args[2], args[1])
`);

const listPaused = new Script(`
local paused = {}
for _, name in ipairs(redis.call("ZRANGEBYSCORE", prefix .. "paused", now + 1, "+inf")) do
  table.insert(paused, {name, tonumber(redis.call("ZSCORE", prefix .. "paused", name))})
end
return paused
`);

const PausedReply = z.array(z.tuple([z.string(), z.number()]));

export interface Lease {
  release(): void;
}

/** Limits that hold across all workers. A lease renews itself, and so lapses soon after its holder dies. */
export class Leases {
  constructor(
    private readonly keyspace: Keyspace,
    private readonly ttlMs = 10_000,
  ) {}

  /** Nothing when all `limit` leases are taken. Throws `Busy` while `name` is paused. */
  async take(name: string, limit: number): Promise<Lease | undefined> {
    const { keyspace, ttlMs } = this;
    const holder = randomUUID();
    const answer = Number(await keyspace.run(take, name, holder, limit, ttlMs));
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
