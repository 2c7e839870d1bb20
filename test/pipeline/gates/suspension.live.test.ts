import { expect, test } from "vitest";
import { gitRepository, kubectl } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { liveValue, settings, web } from "../objects.ts";
import { isWaiting, letRollOut, pausedWeb, team } from "./rig.ts";

const [suspend, resume] = [{ kind: "suspend" }, { kind: "resume" }];
const editByHand = ({ name }) =>
  kubectl(["patch", "configmap/settings", "-n", name, "-p", '{"data": {"value": "edited"}}']);

test("refusals push nothing out of the history", async () => {
  const { shop, push, client } = await team({}, { config: { history: { keep: 3 } } });
  const releases = [];
  for (const value of ["a", "b", "c"]) releases.unshift((await shop.deploy([settings(value)])).id);
  await shop.deploy({}, suspend);
  for (let count = 0; count < 4; count++) await push();
  for (let count = 0; count < 3; count++) await shop.deploy();
  const refusal = await shop.deploy();
  expect(refusal).toMatchObject({ state: "failed", refused: { gate: "suspension" } });
  expect((await client.list({})).map(({ id }) => id)).toEqual([refusal.id, ...releases]);
});

test("after a refusal and a resume the app is healthy, and its drift can be corrected", async () => {
  const { shop, status } = await team();
  const release = await shop.deploy([settings("a")]);
  await shop.deploy({}, suspend);
  await shop.deploy([settings("b")]);
  await shop.deploy({}, resume);
  expect((await status()).latest).toMatchObject({ id: release.id, state: "succeeded" });
  await editByHand(shop);
  await shop.deploy({}, { kind: "correct" });
  expect(await liveValue(shop.name)).toBe("a");
});

test("a refusal does not hide a failure", async () => {
  const { shop, push, status } = await team();
  const failed = await shop.deploy({ "objects.yaml": "{" });
  await shop.deploy({}, suspend);
  await Promise.all([push(), shop.deploy()]);
  expect((await status()).latest).toMatchObject({ id: failed.id, state: "failed" });
});

test("drift is corrected after a deploy that failed before it wrote, and the failure still shows", async () => {
  const { shop, push, status } = await team();
  await shop.deploy([settings("a")]);
  const failed = await push({ "objects.yaml": "{" });
  await editByHand(shop);
  expect((await shop.deploy({}, { kind: "correct" })).state).toBe("succeeded");
  expect([await liveValue(shop.name), (await status()).latest.id]).toEqual(["a", failed.id]);
});

test("drift is not corrected over a deploy that failed half-way", async () => {
  const { shop } = await team({ wait: { timeout: "1s" } });
  await shop.deploy([settings("a")]);
  await shop.deploy([settings("b"), web("web:never-ready")]);
  await expect(shop.deploy({}, { kind: "correct" })).rejects.toThrow("has not succeeded");
});

test("resume ends a suspension only with a deploy that succeeds", async () => {
  const repository = await gitRepository({ "all.yaml": JSON.stringify(settings("a")) });
  const { shop, status } = await team({ source: { git: repository.url }, wait: { timeout: "1s" } });
  await shop.deploy();
  await shop.deploy({}, { ...suspend, reason: "incident" });
  await repository.commit({ "all.yaml": JSON.stringify(web("web:never-ready")) });
  for (const ref of ["nosuchref", "main"]) {
    expect((await shop.deploy({}, { resume: true, ref })).state).toBe("failed");
    expect((await status()).suspension).toMatchObject({ reason: "incident" });
  }
  expect((await (await testPipeline()).run(await shop.request())).refused.gate).toBe("suspension");

  await repository.commit({ "all.yaml": JSON.stringify(settings("b")) });
  await shop.deploy({}, { resume: true });
  expect((await status()).suspension).toBeUndefined();
  expect((await (await testPipeline()).run(await shop.request())).state).toBe("succeeded");
});

test("a suspension that begins during a resuming deploy stays, and does not stop that deploy", async () => {
  const { shop, colleague, until, status } = await team();
  await shop.deploy([web("web:1")]);
  await shop.deploy({}, suspend);
  await pausedWeb(shop.name);
  const resuming = await shop.submit([web("web:2")], { resume: true });
  await until(resuming.id, isWaiting);
  await colleague.run(await shop.request({}, suspend));
  await letRollOut(shop.name);
  expect((await until(resuming.id)).state).toBe("succeeded");
  expect((await status()).suspension).toMatchObject({ by: "colleague" });
});
