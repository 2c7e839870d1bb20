import type { Redis } from "ioredis";
import pLimit from "p-limit";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Watcher } from "../../../src/watch/watcher.ts";
import { useGitea } from "../../support/gitea.ts";
import { eventually } from "../../support/index.ts";
import { previewedApp, settings } from "./rig.ts";

useGitea();

/** For a long run: `PREVIEWS=200`. */
const count = Number(process.env.PREVIEWS ?? 3);
const max = Math.min(count - 1, 25);

/** By key, all that it holds, as text. */
async function dump(redis: Redis, prefix: string) {
  const readers: Record<string, (key: string) => Promise<unknown>> = {
    string: (key) => redis.get(key),
    hash: (key) => redis.hgetall(key),
    set: (key) => redis.smembers(key),
    zset: (key) => redis.zrange(key, 0, "-1"),
    list: (key) => redis.lrange(key, 0, -1),
    stream: (key) => redis.xrange(key, "-", "+"),
  };
  const keys = (await redis.keys(`${prefix}:*`)).sort();
  const read = async (key: string) =>
    [
      key.slice(prefix.length + 1),
      JSON.stringify((await readers[await redis.type(key)]?.(key)) ?? ""),
    ] as const;
  return new Map(await Promise.all(keys.map(read)));
}

test(`two servers keep to max, and leave only the audit log of ${count} previews`, {
  timeout: 240_000 + count * 5000,
}, async () => {
  const rig = await previewedApp();
  const { app, prefix } = rig;
  const keys = { pullRequests: { every: "1h", preview: { max } } };
  const [server] = await Promise.all([rig.serve(undefined, keys), rig.serve(undefined, keys)]);
  const watcher = new Watcher(server.pipeline, pino({ level: "silent" }));
  onTestFinished(() => watcher.close());
  await watcher.start();
  await rig.deliverTo(server);
  const { keyspace } = server.pipeline.backend.store;
  const inTurn = pLimit(1);
  const open = () => inTurn(() => rig.open({ "web/settings.yaml": settings(String(Math.random())) }));
  const live = async (request: Awaited<ReturnType<typeof open>>) => {
    await rig.deployed(request, request.head);
    expect((await server.previews()).length).toBeLessThanOrEqual(max);
  };

  const first = await Promise.all(Array.from({ length: max }, open));
  await Promise.all(first.map(live));
  const leftOut = await open();
  await rig.comment(leftOut, `the app has reached its limit (\`max: ${max}\`)`);
  expect(await rig.namespaces()).toHaveLength(max);
  await eventually(async () =>
    expect((await server.client.lanes(app)).filter(({ health }) => health?.state === "healthy")).toHaveLength(
      max,
    ),
  );
  for (const request of first) await rig.close(request);
  await live(leftOut);
  await rig.close(leftOut);
  await pLimit(max).map(Array.from({ length: count - max - 1 }), async () => {
    const request = await open();
    await live(request);
    await rig.close(request);
  });
  await eventually(async () => expect(await server.previews()).toEqual([]), 120_000);
  expect(await rig.namespaces()).toEqual([]);

  const audited = await server.client.audit({ app, limit: 10_000 });
  const removed = audited.filter(({ action, outcome }) => action === "delete" && outcome === "succeeded");
  expect(new Set(removed.map(({ target }) => target)).size).toBe(count);

  // A deploy can be read by its id for a minute more. The test has that minute pass.
  const { redis } = keyspace;
  const expiring = keyspace.key("expiring");
  const ids = audited.flatMap(({ deploy }) => deploy ?? []);
  await eventually(async () => {
    const now = await server.pipeline.backend.records.now();
    for (const id of await redis.zrangebyscore(expiring, 0, now + 60_000))
      await redis.zadd(expiring, "XX", 0, id);
    await server.pipeline.backend.lanes.sweep(60_000);
    const held = await dump(redis, prefix);
    // Streams of events are trimmed by age and length, and not by lane.
    const traces = [...held].filter(
      ([key, text]) =>
        !/^audit|^(?:queues:.*:)?events$/.test(key) &&
        (/pr-\d/.test(key + text) || ids.some((id) => (key + text).includes(id))),
    );
    expect(traces).toEqual([]);
    expect(
      [...held.keys()].filter((key) => /^(?:pull-request|lane|deploy|catalogue|blob-pins|history)/.test(key)),
    ).toEqual([]);
  });
});
