import { randomBytes } from "node:crypto";
import { connect, createServer } from "node:net";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { StageName } from "../../../src/model/kinds.ts";
import { Programs } from "../../../src/programs/programs.ts";
import { freePort, listenOnFreePort, loopback } from "../../../src/sandbox/ports.ts";
import { liveValue, settings } from "../../pipeline/objects.ts";
import { eventually, startRedis, tempDirectory, towline } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { testServer } from "../../support/server.ts";

async function ownRedis(args = "", program?: string) {
  const server = await startRedis({ args: args.split(" ").filter(Boolean), program });
  const admin = new Redis(server.url);
  onTestFinished(() => {
    admin.disconnect();
    return server.stop();
  });
  return { ...server, admin };
}

/** An address that can be pointed elsewhere, as a hosted service's name is. Open connections stay as they are. */
async function movableAddress(port: number) {
  const address = { port, url: "" };
  const server = createServer((client) => {
    const upstream = connect(address.port, loopback);
    for (const socket of [client, upstream])
      socket.on("error", () => {}).on("close", () => [client, upstream].map((end) => end.destroy()));
    client.pipe(upstream).pipe(client);
  });
  address.url = `redis://${loopback}:${await listenOnFreePort(server)}`;
  onTestFinished(() => void server.close());
  return address;
}

async function pair() {
  const old = await ownRedis("--repl-diskless-sync-delay 0");
  const next = await ownRedis(`--replicaof ${loopback} ${old.port} --repl-diskless-sync-delay 0`);
  await eventually(async () => expect(await next.admin.info()).toContain("master_link_status:up"));
  return { old, next, address: await movableAddress(old.port) };
}

const command = async (words: string, redis: object) =>
  towline(words.split(" "), { cwd: await tempDirectory({ "towline.yaml": JSON.stringify({ redis }) }) });

test("after a failover that keeps connections open, it says so, and all of them move to the new primary", async () => {
  const { old, next, address } = await pair();
  const config = { redis: { url: address.url } };
  const { app, call, client, prefix, logLines } = await testServer({ stages: [], config });
  await testPipeline({ prefix, config });
  const shop = await app();
  expect((await shop.deploy([settings("a")])).state).toBe("succeeded");

  await next.admin.replicaof("NO", "ONE");
  await old.admin.replicaof(loopback, next.port);
  const message = /^Redis at 127\.0\.0\.1:\d+ is a read-only replica\./;
  await expect(shop.submit([settings("b")])).rejects.toThrow(message);
  const { status, json } = await call("GET /readyz");
  expect([status, json.error.message]).toEqual([503, expect.stringMatching(message)]);
  expect((await call("GET /metrics")).text).toContain('towline_redis_fault{cause="replica"} 1');
  expect(logLines.join("")).toContain("is a read-only replica");

  address.port = next.port;
  await eventually(async () => expect((await call("GET /readyz")).status).toBe(200));
  expect((await shop.deploy([settings("c")])).state).toBe("succeeded");
  expect(await liveValue(shop.namespace)).toBe("c");
  await eventually(async () =>
    expect((await client.pools()).map(({ workers }) => workers)).toEqual([1, 1, 1, 1]),
  );
  expect(await old.admin.call("CLIENT", "LIST")).not.toMatch(/cmd=(subscribe|bzpopmin|eval)/);
});

test("when the address of a frozen primary is given to another, workers and subscribers follow", async () => {
  const { old, next, address } = await pair();
  const { app, client, pipeline } = await testPipeline({
    outlastsRedis: true,
    config: { redis: { url: address.url } },
  });
  process.kill(Number(/process_id:(\d+)/.exec(await old.admin.info())?.[1]), "SIGSTOP");
  await next.admin.replicaof("NO", "ONE");
  address.port = next.port;
  await eventually(() => pipeline.probe());
  expect((await (await app()).deploy([settings("a")])).state).toBe("succeeded");
  expect((await client.pools()).map(({ workers }) => workers)).toEqual([1, 1, 1, 1]);
});

test("a full Redis is named in answers, probes, metrics and check, and a deploy outwaits it", async () => {
  const { url, admin } = await ownRedis();
  const config = { redis: { url } };
  const { app, call, until, prefix } = await testServer({ stages: [], config });
  const shop = await app();
  const { id } = await shop.submit([settings("a")]);

  await admin.config("SET", "maxmemory", 1000);
  const workers = await testPipeline({ prefix, config, stages: [] });
  const starting = Promise.all(StageName.options.map((stage) => workers.pipeline.startPool(stage)));
  const message = /Redis at 127\.0\.0\.1:\d+ is full: it has reached its maxmemory/;
  await expect(shop.submit([settings("b")])).rejects.toThrow(message);
  const { status, json } = await call("GET /readyz");
  expect([status, json.error.message]).toEqual([503, expect.stringMatching(message)]);
  expect((await call("GET /metrics")).text.split("\n")).toEqual(
    expect.arrayContaining([
      "towline_redis_up 1",
      "towline_redis_writable 0",
      'towline_redis_fault{cause="full"} 1',
      "towline_redis_max_memory_bytes 1000",
    ]),
  );
  expect((await workers.until(id, () => true)).state).toBe("queued");
  const check = await command("check", { url });
  expect([check.exitCode, check.stdout]).toEqual([1, expect.stringMatching(message)]);

  await admin.config("SET", "maxmemory", 0);
  await starting;
  expect(await until(id)).toMatchObject({ state: "succeeded", stages: { fetch: { attempts: 1 } } });
  expect((await call("GET /metrics")).text).toContain("towline_redis_writable 1");
  expect(workers.logLines.filter((line) => message.test(line))).toHaveLength(1);
  expect(workers.logLines.join("")).not.toContain("OOM");
});

test("a Redis that the cache has filled gets its room back, and keeps what a release needs", async () => {
  const { url, admin } = await ownRedis();
  const { app, pipeline, run } = await testPipeline({ config: { redis: { url } } });
  const shop = await app();
  for (const value of ["a", "b"]) await shop.deploy([settings(value)]);
  const { blobs, keyspace } = pipeline.backend.store;
  // Measured first, since the buffer that takes a large request counts for a while too.
  const { used } = (await pipeline.inspectRedis()).memory;
  await blobs.put(randomBytes(4e6));
  const cache = keyspace.key("blob-cache");
  for (const id of await admin.zrange(cache, "0", "-1")) await admin.zadd(cache, 1, id);
  await admin.config("SET", "maxmemory", used + 3e6);

  await eventually(async () => expect(await admin.info("errorstats")).toContain("errorstat_OOM"));
  await eventually(() => pipeline.probe());
  expect((await run({ app: shop.name, kind: "rollback" })).state).toBe("succeeded");
  expect(await liveValue(shop.namespace)).toBe("a");
});

test("a primary that lacks the replicas that it requires is named", async () => {
  const { url } = await ownRedis("--min-replicas-to-write 1");
  const { app, pipeline } = await testPipeline({ stages: [], config: { redis: { url } } });
  await expect(pipeline.probe()).rejects.toThrow("fewer replicas than its min-replicas-to-write");
  await expect((await app()).submit([settings("a")])).rejects.toThrow("fewer replicas");
});

test("check fails on a replica", async () => {
  const { url } = await ownRedis(`--replicaof ${loopback} ${await freePort()}`);
  const { exitCode, stdout } = await command("check", { url });
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining("is a read-only replica")]);
});

test("Redis Cluster is refused at the start, whatever the prefix", async () => {
  const { url, admin } = await ownRedis(`--cluster-enabled yes --cluster-port ${await freePort()}`);
  await admin.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
  const commands = { check: 1, status: 2, "worker fetch": 2, "serve --listen 127.0.0.1:0": 2 };
  await Promise.all(
    Object.entries(commands).map(async ([words, status]) => {
      const { exitCode, stdout, stderr } = await command(words, { url, prefix: "{towline}" });
      expect([exitCode, stdout + stderr], words).toEqual([
        status,
        expect.stringContaining("a Redis Cluster"),
      ]);
    }),
  );
});

test("a deploy passes all four pools on Valkey", async ({ skip }) => {
  const program = await new Programs().find("valkey-server");
  if (!program) return skip("valkey-server is not on PATH. conda-forge has it, and .ci/run installs it.");
  const { url } = await ownRedis("", program);
  const { app, pipeline } = await testPipeline({ config: { redis: { url } } });
  const shop = await app();
  expect((await shop.deploy([settings("a")])).state).toBe("succeeded");
  expect(await liveValue(shop.namespace)).toBe("a");
  expect((await pipeline.inspectRedis()).version).toMatch(/^Valkey \d/);
});
