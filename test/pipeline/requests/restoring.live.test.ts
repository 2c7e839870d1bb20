import { expect, test } from "vitest";
import { eventually, gitRepository, kubectl } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { liveImage, liveValue, settings, web } from "../objects.ts";

const rollback = { kind: "rollback" };

test("rollback restores the last different deploy without its source, and holds until resume", async () => {
  const { app, client } = await testPipeline();
  const shop = await app();
  const first = await shop.deploy([settings("a")]);
  await shop.deploy([settings("b"), settings("extra", "extra")]);
  await shop.deploy();
  const restored = await shop.deploy({ "objects.yaml": "broken: [" }, rollback);
  expect(restored).toMatchObject({ state: "succeeded", basedOn: first.id, revision: first.revision });
  expect(Object.keys(restored.stages)).toEqual(["apply"]);
  expect(restored.objects.map(({ name, action }) => `${name} ${action}`).sort()).toEqual([
    "extra pruned",
    "settings updated",
  ]);

  expect((await shop.deploy([settings("c")])).error.message).toContain("suspended by test");
  expect((await client.lanes(shop.name))[0].suspension).toMatchObject({ by: "test", reason: "rolled back" });
  expect(await liveValue(shop.name)).toBe("a");
  expect((await shop.deploy({}, { resume: true })).state).toBe("succeeded");
  expect((await client.lanes(shop.name))[0].suspension).toBeUndefined();
  expect(await liveValue(shop.name)).toBe("c");
});

test("rollback passes over a deploy that failed before it changed anything", async () => {
  const shop = await (await testPipeline()).app();
  await shop.deploy([settings("a")]);
  await shop.deploy([settings("b")]);
  await shop.deploy([{ ...settings("c"), unknown: 1 }]);
  await shop.deploy({}, rollback);
  expect(await liveValue(shop.name)).toBe("a");
});

test("rollback interrupts a stuck rollout and returns to what ran before it, with no config", async () => {
  const { app, until, run } = await testPipeline();
  const shop = await app();
  await shop.deploy([web("web:1")]);
  await shop.deploy([web("web:2")]);
  const stuck = await shop.submit([web("web:pull-error")]);
  await until(stuck.id, ({ state }) => state === "waiting");
  const restored = await run({ app: shop.name, kind: "rollback" });
  expect(await until(stuck.id)).toMatchObject({ state: "superseded", supersededBy: restored.id });
  expect([restored.state, await liveImage(shop.name)]).toEqual(["succeeded", "web:2"]);
});

test("rollback refuses what it cannot restore, and then suspends nothing", async () => {
  const { app, client } = await testPipeline();
  const [shop, other] = [await app(), await app()];
  await shop.deploy([settings("a")]);
  const foreign = await other.deploy([settings("a")]);
  await expect(shop.deploy({}, rollback)).rejects.toThrow("no successful deploy that differs");
  await expect(shop.deploy({}, { ...rollback, to: foreign.id })).rejects.toThrow(
    `is not one of ${shop.name}`,
  );
  expect((await client.lanes(shop.name))[0].suspension).toBeUndefined();
});

test("onFailure rolls back without suspending, and only automatic triggers avoid the failed content", async () => {
  const { app, client, prefix, until } = await testPipeline();
  const webhook = await testPipeline({ prefix, stages: [], trigger: { kind: "webhook", by: "github" } });
  const shop = await app({ rollback: "onFailure" });
  await shop.deploy([web("web:1")]);
  shop.keys.wait = { timeout: "1s" };
  const failOnce = async () => {
    expect((await shop.deploy([web("web:never-ready")])).error.message).toContain("Deployment");
    const [restoring] = await client.list({ app: shop.name });
    expect(restoring).toMatchObject({ kind: "rollback", trigger: { kind: "failure" } });
    await until(restoring.id);
    expect(await liveImage(shop.name)).toBe("web:1");
  };
  await failOnce();
  expect((await webhook.run(await shop.request())).error.message).toContain(
    "failed before and were rolled back",
  );
  await failOnce();
  shop.keys.wait = false;
  expect((await webhook.run(await shop.request([web("web:2")]))).state).toBe("succeeded");
});

test("the fix for a broken image starts at once and succeeds", async () => {
  const { app, until } = await testPipeline();
  const shop = await app();
  const broken = await shop.submit([web("web:pull-error")]);
  await until(broken.id, ({ objects }) => objects.some(({ message }) => message?.includes("ImagePull")));
  const fix = await shop.deploy([web("web:2")]);
  expect(fix.state).toBe("succeeded");
  expect(await until(broken.id)).toMatchObject({ state: "superseded", supersededBy: fix.id });
});

test("a suspension outlives Redis, and so does the end of it", async () => {
  const shop = await (await testPipeline()).app();
  await shop.deploy([settings("a")]);
  expect((await shop.deploy({}, { kind: "suspend", reason: "incident" })).state).toBe("succeeded");
  const wiped = await testPipeline();
  expect((await wiped.run(await shop.request([settings("b")]))).error.message).toMatch(
    /suspended by test.*incident/,
  );
  await wiped.run(await shop.request({}, { kind: "resume" }));
  expect((await (await testPipeline()).run(await shop.request())).state).toBe("succeeded");
});

test("drift is reported and corrected from the stored objects, and leaves no history until corrected", async () => {
  const { app, client } = await testPipeline();
  const shop = await app();
  await shop.deploy([settings("a")]);
  await kubectl(["patch", "configmap", "settings", "-n", shop.name, "-p", '{"data":{"value":"edited"}}']);
  const check = await shop.deploy([settings("not deployed")], { kind: "drift" });
  expect(check.objects).toMatchObject([{ name: "settings", action: "updated" }]);
  expect([await liveValue(shop.name), (await client.list({})).length]).toEqual(["edited", 1]);
  await shop.deploy({}, { kind: "correct" });
  expect(await liveValue(shop.name)).toBe("a");
});

test("promotion deploys another target's revision and images, not the branch's", async () => {
  const repository = await gitRepository({
    "all.yaml": [settings("tested"), web("web:1")].map((o) => JSON.stringify(o)).join("\n---\n"),
  });
  const { app, client } = await testPipeline();
  const shop = await app({ source: { git: repository.url }, wait: false });
  const [staging, production] = [`${shop.name}-staging`, `${shop.name}-production`];
  delete shop.keys.cluster;
  shop.keys.targets = {
    staging: { cluster: "sandbox", namespace: staging },
    production: { cluster: "sandbox", namespace: production },
  };
  const tested = await shop.deploy(
    {},
    { target: "staging", fixedImages: [{ image: "web", resultImage: "web:7" }] },
  );
  await repository.commit({ "all.yaml": JSON.stringify(settings("untested")) });
  const promoted = await shop.deploy({}, { target: "production", promote: "staging" });
  expect(promoted).toMatchObject({ state: "succeeded", revision: tested.revision, basedOn: tested.id });
  expect([await liveValue(production), await liveImage(production)]).toEqual(["tested", "web:7"]);
  await eventually(async () =>
    expect((await client.lanes(shop.name))[0].overrides).toMatchObject([{ resultImage: "web:7" }]),
  );
  await expect(shop.deploy({}, { target: "production", promote: "nowhere" })).rejects.toThrow(
    "neither a deploy nor a target",
  );
});

test("promotion warns when it takes an older release than the target's latest deploy", async () => {
  const repository = await gitRepository({ "all.yaml": JSON.stringify(settings("tested")) });
  const shop = await (await testPipeline()).app({ source: { git: repository.url } });
  delete shop.keys.cluster;
  const at = (name) => ({ cluster: "sandbox", namespace: `${shop.name}-${name}` });
  shop.keys.targets = { staging: at("staging"), production: at("production") };
  const promote = () => shop.deploy({}, { target: "production", promote: "staging" });
  const tested = await shop.deploy({}, { target: "staging" });
  expect((await promote()).warnings).toEqual([]);
  await repository.commit({ "all.yaml": "{" });
  const failed = await shop.deploy({}, { target: "staging" });
  expect((await promote()).warnings).toEqual([expect.stringMatching(`${failed.id}, failed.*${tested.id}`)]);
});
