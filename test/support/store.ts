import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { createStore } from "../../src/store/store.ts";
import { uniqueName } from "./names.ts";
import { sandbox } from "./sandbox.ts";

/** A connection to the shared Redis, closed when the current test ends. */
export function testRedis() {
  const redis = new Redis(sandbox().redisUrl, { maxRetriesPerRequest: null });
  onTestFinished(() => redis.disconnect());
  return redis;
}

/** A store on a prefix of its own. Two stores with one `prefix` act as two workers. */
export function testStore(options: { prefix?: string; encryptionKeys?: string[] } = {}) {
  return createStore(testRedis(), options.prefix ?? uniqueName("store"), options.encryptionKeys);
}
