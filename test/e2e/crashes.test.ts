import { existsSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { StageName } from "../../src/model/kinds.ts";
import { Programs } from "../../src/programs/programs.ts";
import { liveValue, settings, web } from "../pipeline/objects.ts";
import { eventually, kubectl, sandbox, tempDirectory, towline } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";
import { holdRequests, testRelay } from "../support/relay.ts";

const redis = { lockDuration: "2s" };
const kustomized = (...objects) => ({
  "kustomization.yaml": "resources: [objects.yaml]",
  "objects.yaml": objects.map((object) => JSON.stringify(object)).join("\n---\n"),
});

/** All pools but one run in the test. That one is a process, which reaches the cluster through a relay. */
async function withWorkerProcess(stage, env = {}) {
  const relay = await testRelay();
  const others = await testPipeline({
    stages: StageName.options.filter((name) => name !== stage),
    config: { redis },
  });
  const config = {
    redis: { ...redis, url: sandbox().redisUrl, prefix: others.prefix },
    clusters: { sandbox: { kubeconfig: relay.kubeconfig } },
  };
  const cwd = await tempDirectory({ "towline.yaml": JSON.stringify(config) });
  const worker = towline(["worker", stage], { cwd, env: { TOWLINE_HOME: cwd, ...env } });
  onTestFinished(async () => {
    worker.kill("SIGKILL");
    await worker;
  });
  return { ...others, relay, worker, shop: await others.app({ wait: false }) };
}

/** A kustomize whose builds last as long as the worker that started them. */
async function stuckKustomize() {
  const real = await new Programs().locate("kustomize");
  const script = `#!/bin/sh
[ "$1" = build ] || exec ${real} "$@"
touch "$0.started"
while kill -0 $PPID; do sleep 0.1; done`;
  const directory = await tempDirectory({ kustomize: script });
  await chmod(join(directory, "kustomize"), 0o755);
  const started = () => eventually(() => expect(existsSync(join(directory, "kustomize.started"))).toBe(true));
  return { env: { PATH: `${directory}:${process.env.PATH}` }, started };
}

test.each(StageName.options)(
  "a deploy finishes although its %s worker is killed mid-stage",
  async (stage) => {
    const kustomize = await stuckKustomize();
    const { relay, worker, shop, pipeline, until } = await withWorkerProcess(stage, kustomize.env);
    const held = holdRequests(
      relay,
      ({ writes, url }) => stage !== "apply" || (writes && url.includes("/second")),
    );
    const { id } = await shop.submit(kustomized(settings("a"), settings("b", "second"), web("web:1")));
    await (stage === "render" ? kustomize.started() : held.arrived);
    worker.kill("SIGKILL");
    await pipeline.startPool(stage);
    expect(await until(id)).toMatchObject({ state: "succeeded", stages: { [stage]: { attempts: 2 } } });
    expect([await liveValue(shop.name), await liveValue(shop.name, "second")]).toEqual(["a", "b"]);
  },
);

test.each(["GET", "PATCH"])(
  "a worker frozen during a %s and woken does not undo a newer deploy",
  async (method) => {
    const { relay, worker, shop, pipeline, until, client } = await withWorkerProcess("apply");
    await shop.deploy([settings("first")]);
    const held = holdRequests(
      relay,
      (request) =>
        request.method === method &&
        request.url.includes("configmaps") &&
        !request.url.includes("dryRun") &&
        (method === "GET" || request.url.includes("/settings")),
    );
    const old = await shop.submit([settings("old")]);
    await held.arrived;
    worker.kill("SIGSTOP");

    await pipeline.startPool("apply");
    await until(old.id);
    const newer = await shop.deploy([settings("newer")]);
    const version = () =>
      kubectl(["get", "configmaps", "-n", shop.name, "-o", "jsonpath={.items[*].metadata.resourceVersion}"]);
    const [before, record] = [await version(), await client.get(old.id)];

    held.release();
    worker.kill("SIGCONT");
    // A graceful stop waits for the job in hand, so by its end the woken worker has done all that it would.
    worker.kill("SIGTERM");
    expect((await worker).exitCode).toBe(0);
    expect([newer.state, await liveValue(shop.name), await version()]).toEqual([
      "succeeded",
      "newer",
      before,
    ]);
    expect(await client.get(old.id)).toEqual(record);
  },
);

test("on SIGTERM a worker finishes the stage in hand, then exits", async () => {
  const { relay, worker, shop, until } = await withWorkerProcess("apply");
  const held = holdRequests(relay, ({ writes }) => writes);
  const { id } = await shop.submit([settings("a")]);
  await held.arrived;
  worker.kill("SIGTERM");
  held.release();
  expect((await worker).exitCode).toBe(0);
  expect(await until(id)).toMatchObject({ state: "succeeded", stages: { apply: { attempts: 1 } } });
});
