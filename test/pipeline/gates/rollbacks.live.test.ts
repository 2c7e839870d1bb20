import { expect, test } from "vitest";
import { annotated, deployment, inWave, job } from "../../stages/apply/objects.ts";
import { kubectl } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { liveImage, liveValue, settings, web } from "../objects.ts";
import { isWaiting, letRollOut, pausedWeb, team } from "./rig.ts";

const rollback = { kind: "rollback" };

test("two people who roll back at once, and one who repeats it, make one rollback", async () => {
  const { shop, colleague, client } = await team();
  await shop.deploy([settings("older")]);
  const good = await shop.deploy([settings("good")]);
  await shop.deploy([settings("bad")]);
  const request = await shop.request({}, rollback);
  const both = await Promise.all([shop.deploy({}, rollback), colleague.run(request)]);
  const all = [...both, await colleague.run(request)];

  expect(all.filter(({ refused }) => !refused)).toMatchObject([{ state: "succeeded", basedOn: good.id }]);
  const refusal = {
    state: "failed",
    refused: { gate: "rolled-back", reason: expect.stringContaining("--to") },
  };
  expect(all.filter(({ refused }) => refused)).toMatchObject([refusal, refusal]);
  expect(await liveValue(shop.name)).toBe("good");
  expect((await client.lanes(shop.name))[0].latest).toMatchObject({ kind: "rollback", state: "succeeded" });
});

test("a rollback passes over the releases that earlier rollbacks turned away from", async () => {
  const { shop } = await team();
  const oldest = await shop.deploy([settings("oldest")]);
  await shop.deploy([settings("good")]);
  await shop.deploy([settings("bad")]);
  await shop.deploy({}, rollback);
  await shop.deploy([settings("worse")], { resume: true });
  await shop.deploy({}, rollback);
  expect(await liveValue(shop.name)).toBe("good");
  await shop.deploy({}, { ...rollback, to: oldest.id });
  expect(await liveValue(shop.name)).toBe("oldest");
});

test("a rollback after an automatic one changes nothing", async () => {
  const { shop, client, until } = await team({ rollback: "onFailure" });
  await shop.deploy([web("web:1")]);
  await shop.deploy([web("web:2")]);
  await shop.deploy([web("web:3"), annotated(job("check", "crash"), { "helm.sh/hook": "post-upgrade" })]);
  await until((await client.list({ app: shop.name }))[0].id);
  expect((await shop.deploy({}, rollback)).refused.reason).toContain("rolled back after a failure");
  expect([await liveImage(shop.name), (await client.lanes(shop.name))[0].suspension]).toEqual([
    "web:2",
    undefined,
  ]);
});

test("a push does not stop a rollback that waits for readiness: its later waves and its prune run", async () => {
  const { shop, push, until } = await team();
  await shop.deploy([deployment("web"), inWave(1, settings("good"))]);
  await shop.deploy([deployment("web", { tag: "2" }), inWave(1, settings("bad")), settings("bad", "extra")]);
  await pausedWeb(shop.name);
  const restoring = await shop.submit({}, rollback);
  await until(restoring.id, isWaiting);
  expect((await push()).refused.gate).toBe("suspension");
  await letRollOut(shop.name);

  expect((await until(restoring.id)).state).toBe("succeeded");
  expect(await liveValue(shop.name)).toBe("good");
  expect(await kubectl(["get", "configmap/extra", "-n", shop.name, "--ignore-not-found"])).toBe("");
});

test("onFailure rolls back although a push of the same content is queued", async () => {
  const { shop, webhook, until, client } = await team({ rollback: "onFailure" });
  await shop.deploy([settings("good")]);
  const check = (tag, spec) => annotated(job("check", tag, spec), { "helm.sh/hook": "post-upgrade" });
  const failing = await shop.submit([settings("bad"), check("crash", { suspend: true })]);
  await until(failing.id, ({ hold }) => hold?.on === "hook");
  const queued = await webhook.submit(await shop.request());
  await kubectl(["patch", "job/check", "-n", shop.name, "-p", '{"spec": {"suspend": false}}']);

  expect((await until(queued.id)).refused.gate).toBe("rejected");
  expect(await liveValue(shop.name)).toBe("good");
  expect((await client.list({ app: shop.name })).map(({ kind, state }) => `${kind} ${state}`)).toEqual([
    "deploy failed",
    "rollback succeeded",
    "deploy failed",
    "deploy succeeded",
  ]);
});

test("a rollback leaves someone else's suspension as it is", async () => {
  const { shop, colleague, client } = await team();
  await shop.deploy([settings("a")]);
  await shop.deploy([settings("b")]);
  await colleague.run(await shop.request({}, { kind: "suspend", reason: "incident" }));
  expect((await shop.deploy({}, rollback)).state).toBe("succeeded");
  const theirs = { by: "colleague", reason: "incident" };
  expect((await client.lanes(shop.name))[0].suspension).toMatchObject(theirs);
  const wiped = await testPipeline();
  expect((await wiped.run(await shop.request())).refused.reason).toMatch(/by colleague .*incident/);
});
