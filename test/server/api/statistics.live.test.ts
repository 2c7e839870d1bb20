import { expect, test } from "vitest";
import { PipelineStatistics, stepMs, stepsPerPeriod } from "../../../src/model/statistics.ts";
import { settings } from "../../pipeline/objects.ts";
import { eventually, testStore } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { receiver } from "../../support/receiver.ts";
import { testServer, testToken } from "../../support/server.ts";

test("counts each pool's work, whichever process did it, in keys that expire", async () => {
  const { prefix, call } = await testServer({ stages: [] });
  const workers = await testPipeline({
    prefix,
    config: { pools: { fetch: { attempts: 3, backoff: "1ms" } } },
  });
  const unavailable = await receiver(() => 503);
  const shop = await workers.app();
  const deploys = [await shop.deploy([settings("a")]), await shop.deploy()];
  await shop.deploy({ "objects.yaml": "{" });
  await (await workers.app({ source: { git: `${unavailable.url}/shop.git` } })).deploy();

  for (const period of ["15m", "1h", "24h"]) {
    const { pools, caches } = PipelineStatistics.parse(
      (await call(`GET /api/v1/statistics?period=${period}`)).json,
    );
    const meanMs = Math.round((deploys[0].stages.apply.ms + deploys[1].stages.apply.ms) / 2);
    expect(pools).toMatchObject([
      { stage: "fetch", workers: 1, total: { succeeded: 3, retried: 2, failed: 1 } },
      { stage: "render", total: { succeeded: 2, retried: 0, failed: 1 } },
      { stage: "resolve", total: { succeeded: 2, failed: 0 } },
      { stage: "apply", total: { succeeded: 2, meanMs } },
    ]);
    expect(caches.render).toEqual({ hits: 1, misses: 1 });
    const { steps } = pools[0];
    expect(steps).toHaveLength(stepsPerPeriod);
    expect(Date.parse(steps[1].time) - Date.parse(steps[0].time)).toBe(stepMs[period]);
    expect(steps.reduce((sum, { succeeded }) => sum + succeeded, 0)).toBe(3);
  }
  const { redis } = testStore({ prefix }).keyspace;
  const steps = await redis.keys(`${prefix}:tallies:*`);
  expect(steps.length).toBeGreaterThanOrEqual(3);
  for (const key of steps) expect(await redis.pttl(key)).toBeGreaterThan(0);
  expect((await call("GET /api/v1/statistics?period=1y")).json.error.field).toBe("period");
});

test("keeps the peak depth of a pool that has no worker", async () => {
  const producer = await testPipeline({ stages: [] });
  await (await producer.app()).submit([settings("a")]);
  const { call } = await testServer({ prefix: producer.prefix, stages: [] });
  await eventually(async () => {
    const [fetch] = (await call("GET /api/v1/statistics")).json.pools;
    expect(fetch).toMatchObject({ workers: 0, queued: 1 });
    expect(fetch.steps.map(({ queued }) => queued)).toContain(1);
    expect(fetch.steps[0]).not.toHaveProperty("queued");
  });
});

test("names to a limited token only its own paused clusters", async () => {
  const tokens = [
    testToken("all", { role: "viewer" }),
    testToken("shop", { role: "viewer", apps: ["shop"] }),
  ];
  const apps = { shop: { source: { dir: "." }, cluster: "sandbox" } };
  const { prefix, call } = await testServer({ tokens, stages: [], config: { apps } });
  const { leases } = testStore({ prefix });
  await leases.pause("cluster/sandbox", 60_000);
  await leases.pause("cluster/payroll", 70_000);
  await leases.pause("registry/127.0.0.1:5000", 80_000);
  await leases.pause("git/lapsed.example.com", 0);
  const names = async (as: string) =>
    (await call("GET /api/v1/statistics", { as })).json.paused.map(({ kind, name }) => [kind, name]);
  expect(await names("all")).toEqual([
    ["cluster", "sandbox"],
    ["cluster", "payroll"],
    ["registry", "127.0.0.1:5000"],
  ]);
  expect(await names("shop")).toEqual([
    ["cluster", "sandbox"],
    ["cluster", undefined],
    ["registry", undefined],
  ]);
});
