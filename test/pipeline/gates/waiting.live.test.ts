import { expect, test } from "vitest";
import { isFinal } from "../../../src/model/deploy.ts";
import { liveValue, settings, web } from "../objects.ts";
import { isWaiting, team } from "./rig.ts";

test.each([
  ["the same objects", () => []],
  ["a change to another object", (count) => [settings(`${count}`)]],
])("pushes of %s do not keep a workload that is never ready from timing out", async (_, others) => {
  const { shop, webhook, until } = await team({ wait: { timeout: "3s" } });
  let last = await shop.deploy([web("web:1")]);
  for (let count = 0; count < 100 && !last.error; count++) {
    const { id } = await webhook.submit(await shop.request([web("web:never-ready"), ...others(count)]));
    last = await until(id, isWaiting);
  }
  expect(last.error.message).toMatch(/Deployment .* is not ready after 3s/);
});

test("the timeout for a dependency begins when the deploy first waits for it", async () => {
  const { shop, webhook, pipeline, app, until } = await team({ wait: { timeout: "1m" } }, { stages: [] });
  const base = await app();
  const { id } = await webhook.submit(await requestBeside(shop, base));
  // As if it had spent an hour on an outage.
  const { keyspace } = pipeline.backend.store;
  await keyspace.redis.hincrby(keyspace.key("deploy", id), "createdAt", -3_600_000);
  await keyspace.redis.hincrby(keyspace.key("deploy", id), "startedAt", -3_600_000);
  for (const stage of ["fetch", "render", "resolve", "apply"]) await pipeline.startPool(stage);

  const { hold } = await until(id, isWaiting);
  expect(hold.on).toBe("dependency");
  expect(Date.parse(hold.until)).toBeGreaterThan(Date.now());
  await base.deploy([settings("base")]);
  expect((await until(id)).state).toBe("succeeded");
});

test("a deploy that waits for a dependency lets a rollback by, which supersedes it", async () => {
  const { shop, app, until, submit } = await team();
  await shop.deploy([settings("a")]);
  await shop.deploy([settings("b")]);
  const held = (await submit(await requestBeside(shop, await app()))).id;
  await until(held, isWaiting);
  expect((await shop.deploy({}, { kind: "correct" })).state).toBe("succeeded");
  expect(isFinal((await until(held, () => true)).state)).toBe(false);
  const restored = await shop.deploy({}, { kind: "rollback" });
  expect(await until(held)).toMatchObject({ state: "superseded", supersededBy: restored.id });
  expect(await liveValue(shop.name)).toBe("a");
});

test("a push waits behind a held deploy that is to end the suspension", async () => {
  const { shop, webhook, app, submit, until } = await team();
  const base = await app();
  await shop.deploy([settings("a")]);
  await shop.deploy({}, { kind: "suspend" });
  await until((await submit({ ...(await requestBeside(shop, base)), resume: true })).id, isWaiting);
  const push = await webhook.submit(await shop.request([settings("pushed")]));
  await base.deploy([settings("base")]);
  expect([(await until(push.id)).state, await liveValue(shop.name)]).toEqual(["succeeded", "pushed"]);
});

test("a dependency that never comes fails the deploy in time", async () => {
  const { shop, app, run } = await team({ wait: { timeout: "1s" } });
  const base = await app();
  const { error } = await run(await requestBeside(shop, base));
  expect(error.message).toBe(`Waited 1s for ${base.name} to be deployed on sandbox, as dependsOn asks.`);
});

/** A request for `app` as if its config said that it depends on `base`. */
async function requestBeside(app, base) {
  const request = await app.request([settings("c")]);
  return { ...request, specs: request.specs.map((spec) => ({ ...spec, dependsOn: [base.name] })) };
}
