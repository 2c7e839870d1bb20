import { inflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { freePort } from "../../src/sandbox/ports.ts";
import { eventually, gitRepository, startRedis, testRedis, testStore, uniqueName } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";
import { holdRequests, testRelay } from "../support/relay.ts";
import { liveValue, settings } from "./objects.ts";

const through = (relay, more = {}) => ({ clusters: { sandbox: { kubeconfig: relay.kubeconfig, ...more } } });

async function progressOf(client, id) {
  const { state, stage, waitingFor } = await client.get(id);
  return { state, stage, waitingFor };
}

test("a request passes the four stages, and each logs under its deploy", async () => {
  const { app, client, logLines } = await testPipeline();
  const shop = await app();
  const deploy = await shop.deploy([settings("a")]);
  expect(deploy).toMatchObject({ state: "succeeded", namespaces: [shop.name], trigger: { by: "test" } });
  expect(Object.entries(deploy.stages).map(([stage, { attempts }]) => `${stage} ${attempts}`)).toEqual([
    "fetch 1",
    "render 1",
    "resolve 1",
    "apply 1",
  ]);
  expect(new Set((await client.logs(deploy.id)).map(({ stage }) => stage)).size).toBe(4);
  expect(logLines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ deploy: deploy.id, app: shop.name, target: "sandbox", stage: "apply" }),
  );
  expect(await liveValue(shop.name)).toBe("a");
});

test("quick requests all run, and the last one stands", async () => {
  const { app, until, client } = await testPipeline();
  const shop = await app({ wait: false });
  const ids = [];
  for (const value of ["a", "b", "c", "d"]) ids.push((await shop.submit([settings(value)])).id);
  expect(await Promise.all(ids.map(async (id) => (await until(id)).state))).toEqual(
    Array(4).fill("succeeded"),
  );
  expect(await liveValue(shop.name)).toBe("d");
  const page = await client.list({ app: shop.name, limit: 2, before: ids[3] });
  expect(page.map(({ id }) => id)).toEqual([ids[2], ids[1]]);
});

test("bad input fails once and leaves the app as it was", async () => {
  const shop = await (await testPipeline()).app();
  await shop.deploy([settings("a")]);
  const failed = await shop.deploy({ "objects.yaml": "kind: ConfigMap\ndata: [" });
  expect(failed).toMatchObject({
    state: "failed",
    error: { stage: "render" },
    stages: { render: { attempts: 1 } },
  });
  expect(failed.error.message).toContain("objects.yaml:2");
  expect(await liveValue(shop.name)).toBe("a");
});

test("a transient error retries that stage alone", async () => {
  const relay = await testRelay();
  const { app, until } = await testPipeline({
    config: { ...through(relay), pools: { apply: { backoff: "300ms" } } },
  });
  const shop = await app();
  relay.intercept = ({ writes }) => (writes ? 502 : undefined);
  const { id } = await shop.submit([settings("a")]);
  expect((await until(id, ({ state }) => state === "waiting")).waitingFor).toContain("a retry");
  relay.intercept = () => undefined;
  const { state, stages } = await until(id);
  expect([state, stages.fetch.attempts, stages.apply.attempts > 1]).toEqual(["succeeded", 1, true]);
});

test("a cluster that stays down is named, and retry then applies the same objects", async () => {
  const relay = await testRelay();
  const { app, client, until } = await testPipeline({
    config: { ...through(relay), pools: { apply: { attempts: 2, backoff: "1ms" } } },
  });
  const shop = await app();
  relay.intercept = ({ writes }) => (writes ? 502 : undefined);
  const failed = await shop.deploy([settings("a")]);
  expect(failed.error.message).toMatch(/sandbox.*tried 2 times/s);
  relay.intercept = () => undefined;
  await shop.request([settings("edited since")]);
  const retried = await until((await client.retry(failed.id)).id);
  expect(retried).toMatchObject({ state: "succeeded", basedOn: failed.id });
  expect(await liveValue(shop.name)).toBe("a");
  await expect(client.retry(failed.id)).rejects.toThrow("is not the newest");
  await expect(client.retry(retried.id)).rejects.toThrow("is succeeded");
});

test("the limit on a cluster holds across workers", async () => {
  const relay = await testRelay();
  const config = through(relay, { concurrency: 2 });
  const { app, prefix, client, until } = await testPipeline({ config });
  await testPipeline({ config, prefix });
  const held = holdRequests(relay, ({ writes }) => writes);
  const ids = [];
  for (let n = 0; n < 5; n++) ids.push((await (await app()).submit([settings("a")])).id);
  await eventually(async () => {
    const deploys = await Promise.all(ids.map((id) => client.get(id)));
    expect(deploys.filter(({ state, stage }) => state === "running" && stage === "apply")).toHaveLength(2);
    expect(deploys.filter(({ waitingFor }) => waitingFor?.includes("its limit of 2"))).toHaveLength(3);
  });
  held.release();
  for (const id of ids)
    expect(await until(id)).toMatchObject({ state: "succeeded", stages: { apply: { attempts: 1 } } });
});

test("a deploy that waited for a cluster's limit shows as running once it has its turn", async () => {
  const relay = await testRelay();
  const { app, client, pipeline, prefix, until } = await testPipeline({
    config: through(relay, { concurrency: 1 }),
    stages: ["fetch", "render", "resolve"],
  });
  const shop = await app();
  const { id } = await shop.submit([settings("a")]);
  await until(id, ({ stage }) => stage === "apply");
  const taken = await testStore({ prefix }).leases.take("cluster/sandbox", 1);
  await pipeline.startPool("apply");
  expect((await until(id, ({ state }) => state === "waiting")).waitingFor).toContain("its limit of 1");
  const held = holdRequests(relay, ({ writes }) => writes);
  taken.release();
  await held.arrived;
  expect(await progressOf(client, id)).toEqual({ state: "running", stage: "apply" });
  held.release();
  expect(await until(id)).toMatchObject({ state: "succeeded", stages: { apply: { attempts: 1 } } });
});

test("a deploy that waited for another app shows as running once that is deployed", async () => {
  const relay = await testRelay();
  const { app, client, submit, until } = await testPipeline({ config: through(relay) });
  const [database, shop] = [await app(), await app()];
  const write = holdRequests(relay, ({ writes }) => writes);
  await database.submit([settings("a")]);
  await write.arrived;
  const request = await shop.request([settings("a")]);
  const specs = request.specs.map((spec) => ({ ...spec, dependsOn: [database.name] }));
  const { id } = await submit({ ...request, specs });
  expect((await until(id, ({ state }) => state === "waiting")).waitingFor).toContain(database.name);
  const discovery = holdRequests(relay, ({ url }) => url === "/version");
  write.release();
  await discovery.arrived;
  expect(await progressOf(client, id)).toEqual({ state: "running", stage: "fetch" });
  discovery.release();
  expect((await until(id)).state).toBe("succeeded");
});

test("cancel stops a running deploy and a queued one, and the lane goes on", async () => {
  const relay = await testRelay();
  const { app, client, until } = await testPipeline({ config: through(relay) });
  const shop = await app();
  await shop.deploy([settings("a")]);
  const held = holdRequests(relay, ({ writes }) => writes);
  const running = await shop.submit([settings("b")]);
  await held.arrived;
  const [queued, last] = [await shop.submit([settings("c")]), await shop.submit([settings("a")])];
  relay.intercept = () => undefined;
  expect((await client.cancel(queued.id)).state).toBe("cancelled");
  expect((await client.cancel(running.id)).state).toBe("cancelled");
  expect((await until(last.id)).state).toBe("succeeded");
  // The cancelled deploy's write arrives only now, against an object that the last deploy has fenced.
  held.release();
  await shop.deploy([settings("a"), settings("other", "other")]);
  expect(await liveValue(shop.name)).toBe("a");
  await expect(client.cancel(last.id)).rejects.toThrow("already ended");
});

test("a worker that closes mid-stage hands its job to another, spending no attempt", async () => {
  const relay = await testRelay();
  const leaving = await testPipeline({ config: through(relay) });
  const shop = await leaving.app();
  const held = holdRequests(relay, ({ writes }) => writes);
  const { id } = await shop.submit([settings("a")]);
  await held.arrived;
  await leaving.pipeline.close({ graceMs: 10 });
  const resumed = holdRequests(relay, ({ writes }) => writes);
  const { client, until } = await testPipeline({ config: through(relay), prefix: leaving.prefix });
  await resumed.arrived;
  expect(await progressOf(client, id)).toEqual({ state: "running", stage: "apply" });
  resumed.release();
  expect(await until(id)).toMatchObject({ state: "succeeded", stages: { apply: { attempts: 1 } } });
});

test("lost blobs are rebuilt at the revision that was first fetched", async () => {
  const repository = await gitRepository({ "a.yaml": JSON.stringify(settings("first")) });
  const { app, until, prefix } = await testPipeline({ stages: ["fetch"] });
  const shop = await app({ source: { git: repository.url } });
  const { id } = await shop.submit();
  await until(id, ({ stage }) => stage === "render");
  await repository.commit({ "a.yaml": JSON.stringify(settings("second")) });
  const redis = testRedis();
  await redis.del(
    (await redis.smembers(`${prefix}:deploy-work:${id}`)).map((blob) => `${prefix}:blob:${blob}`),
  );
  await testPipeline({ prefix, stages: ["render", "resolve", "apply"] });
  expect(await until(id)).toMatchObject({ state: "succeeded", stages: { fetch: { attempts: 2 } } });
  expect(await liveValue(shop.name)).toBe("first");
});

test("with an encryption key, Redis holds no Secret's value, compressed or not", async () => {
  const { app, prefix } = await testPipeline({
    config: { encryptionKey: uniqueName("a-long-enough-encryption-key") },
  });
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login" },
    stringData: { pw: "tulip-4471" },
  };
  expect((await (await app()).deploy([secret])).state).toBe("succeeded");
  const redis = testRedis();
  const stored = [];
  for (const key of await redis.keys(`${prefix}:*`)) {
    const type = await redis.type(key);
    if (type === "string") stored.push((await redis.getBuffer(key)) ?? Buffer.of());
    if (type === "hash") stored.push(...(await redis.hvalsBuffer(key)));
  }
  const readable = stored.map((value) => String(value[0] === 1 ? inflateRawSync(value.subarray(1)) : value));
  expect(readable.length).toBeGreaterThan(20);
  expect(readable.join()).not.toMatch(/tulip-4471|dHVsaXAtNDQ3MQ/);
});

test("a command with its own queues cancels what it leaves unfinished, and leaves no queue", async () => {
  const own = await testPipeline({ queues: "own", stages: ["fetch"] });
  const { id } = await (await own.app()).submit([settings("a")]);
  await own.pipeline.close();
  const { client } = await testPipeline({ prefix: own.prefix, stages: [] });
  expect((await client.get(id)).state).toBe("cancelled");
  expect(await testRedis().keys(`${own.prefix}:queue*`)).toEqual([]);
});

test("pools report their workers and their depth", async () => {
  const { app, until, client } = await testPipeline({ stages: ["fetch"] });
  await until((await (await app()).submit([settings("a")])).id, ({ stage }) => stage === "render");
  await eventually(async () =>
    expect((await client.pools()).slice(0, 2)).toMatchObject([
      { stage: "fetch", workers: 1, queued: 0 },
      { stage: "render", workers: 0, queued: 1 },
    ]),
  );
});

test("a Redis that goes away is named at once, without its password, and is used again when it returns", async () => {
  const options = {
    port: await freePort(),
    args: ["--user", "bot", "on", ">tulip-4471", "~*", "&*", "+@all"],
  };
  const first = await startRedis(options);
  const { app, client } = await testPipeline({
    config: { redis: { url: first.url.replace("//", "//bot:tulip-4471@") } },
  });
  const shop = await app();
  await first.stop();
  await eventually(() =>
    expect(client.list({})).rejects.toThrow(`Cannot reach Redis at 127.0.0.1:${options.port}.`),
  );
  const second = await startRedis(options);
  try {
    await eventually(() => client.list({}));
    expect((await shop.deploy([settings("a")])).state).toBe("succeeded");
  } finally {
    await second.stop();
  }
});
