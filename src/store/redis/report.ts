import type { Redis } from "ioredis";

export interface RedisReport {
  version: string;
  /** Absent if Redis does not tell. A `limit` of 0 is none. */
  memory?: { used: number; limit: number };
  /** Settings under which Redis can lose accepted requests, or will soon refuse them. */
  warnings: string[];
}

const nearlyFull = 0.9;

/** Reads `INFO`, which hosted services allow where they refuse `CONFIG`. */
export async function inspectRedis(redis: Redis): Promise<RedisReport> {
  const info = await redis.info().catch((error: Error) => {
    if (!/^(NOPERM|ERR unknown command)/.test(error.message)) throw error;
  });
  if (info === undefined) {
    const warning = "Redis refuses INFO, so its eviction policy and its persistence are not checked.";
    return { version: "unknown", warnings: [warning] };
  }
  const setting = (name: string): string | undefined =>
    new RegExp(`^${name}:(.*?)\\r?$`, "m").exec(info)?.[1];
  const policy = setting("maxmemory_policy") ?? "noeviction";
  const warnings: string[] = [];
  if (policy !== "noeviction") {
    warnings.push(
      `Redis has maxmemory-policy ${policy}, so it may drop deploys when full. Set it to noeviction.`,
    );
  }
  if (setting("aof_enabled") === "0") {
    warnings.push(
      "Redis keeps no append-only file, so a restart loses accepted requests. Set appendonly to yes.",
    );
  }
  const memory = {
    // Redis does not hold its buffers for replicas and for the append-only file against the limit.
    used: Number(setting("used_memory") ?? 0) - Number(setting("mem_not_counted_for_evict") ?? 0),
    limit: Number(setting("maxmemory") ?? 0),
  };
  if (memory.limit > 0 && memory.used > nearlyFull * memory.limit) {
    const share = Math.round((100 * memory.used) / memory.limit);
    warnings.push(`Redis has used ${share}% of its maxmemory, at which it takes no writes. Raise maxmemory.`);
  }
  const valkey = setting("valkey_version");
  return { version: valkey ? `Valkey ${valkey}` : (setting("redis_version") ?? "unknown"), memory, warnings };
}
