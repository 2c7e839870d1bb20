import type { Redis } from "ioredis";

const tickMs = 250;
const silentTicks = 8;

/**
 * Drops the connection once Redis has been silent for two seconds. A frozen Redis then looks like one that
 * is gone: commands fail at once until it answers again. Ticks are counted, not time, so that a pause
 * of this process does not count against Redis. Gives the function that stops watching.
 */
export function dropWhenSilent(redis: Redis): () => void {
  let [bytesRead, ticks] = [0, 0];
  const timer = setInterval(() => {
    if (redis.status !== "ready") return;
    ticks = redis.stream.bytesRead === bytesRead ? ticks + 1 : 0;
    bytesRead = redis.stream.bytesRead;
    if (ticks === 1) redis.ping().catch(() => {});
    if (ticks > silentTicks) redis.stream.destroy();
  }, tickMs).unref();
  return () => clearInterval(timer);
}
