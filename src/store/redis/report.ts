import type { Redis } from "ioredis";

export interface RedisReport {
  version: string;
  /** Settings under which Redis can lose accepted requests. */
  warnings: string[];
}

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
  return { version: setting("redis_version") ?? "unknown", warnings };
}
