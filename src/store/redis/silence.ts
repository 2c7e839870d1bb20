import type { Redis } from "ioredis";

const tickMs = 250;

/**
 * Drops the connection once Redis has been silent for `patienceMs`. A frozen Redis then looks like one that
 * is gone: commands fail at once until it answers again. Ticks are counted, not time, so that a pause
 * of this process does not count against Redis. Gives the function that stops watching.
 */
export function dropWhenSilent(redis: Redis, patienceMs: number): () => void {
  let [bytesRead, ticks] = [0, 0];
  const timer = setInterval(() => {
    if (redis.status !== "ready") return;
    ticks = redis.stream.bytesRead === bytesRead ? ticks + 1 : 0;
    bytesRead = redis.stream.bytesRead;
    if (ticks === 1) redis.ping().catch(() => {});
    if (ticks > patienceMs / tickMs) redis.stream.destroy();
  }, tickMs).unref();
  return () => clearInterval(timer);
}
