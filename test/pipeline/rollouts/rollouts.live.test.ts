import { expect, test } from "vitest";
import { newsIn } from "../../../src/notify/news.ts";
import { pushIndex } from "../../registry/servers.ts";
import { eventually, kubectl, sandbox, uniqueName } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { liveImage } from "../objects.ts";
import { files, isSoaking, shop, states, twoSteps } from "./rig.ts";

test("a bad commit to 20 targets in three steps reaches one, and no later push carries it on", async () => {
  const names = Array.from({ length: 20 }, (_, at) => `e${String(at).padStart(2, "0")}`);
  const steps = [{ targets: ["e00"] }, { targets: ["e0*"], maxParallel: 3 }, { targets: ["*"] }];
  const app = await shop(names, { rollout: { steps } });
  const good = await app.over(await app.notify());
  expect(good.state).toBe("succeeded");
  const deploys = await Promise.all(good.steps[1].targets.map(({ deploy }) => app.client.get(deploy)));
  const spans = deploys.map(({ stages, finishedAt }) => [stages.fetch.startedAt, finishedAt]);
  const overlaps = spans.map(([at]) => spans.filter(([from, until]) => from <= at && at < until).length);
  expect(Math.max(...overlaps)).toBeLessThanOrEqual(3);

  const ids = await app.push(files("2", "web:crash"));
  const halted = await app.over(ids);
  expect(halted).toMatchObject({
    state: "halted",
    reason: expect.stringContaining("Its deploy to e00 failed"),
  });
  expect(states(halted)).toEqual(["failed", ...Array(19).fill("cancelled")]);
  expect((await app.client.get(ids.e19)).reason).toContain(`Rollout ${halted.id} has halted`);
  expect(await app.over(await app.push({ "README.md": "Unrelated." }))).toMatchObject({
    state: "halted",
    minor: true,
  });
  expect(Object.values(await app.values())).toEqual(["2", ...Array(19).fill("1")]);
  const told = (await app.events("rollout")).filter(({ member, rollout }) => member && !rollout.minor);
  expect(told).toMatchObject([{ member: { id: ids.e00, state: "failed" } }]);
});

test("every step gets the first one's revision and images, while pushes merge behind its soak", async () => {
  const image = `${sandbox().registry}/${uniqueName("web")}`;
  const publish = (tag) => pushIndex(`http://${image.replace("/", "/v2/")}`, [tag]);
  await publish("1.0.0");
  const app = await shop(
    ["a", "b"],
    { images: [{ image }], ...twoSteps({ soak: "1s" }, { approval: {} }) },
    {
      first: files("1", `${image}:0.1.0`),
      config: { tagCache: { ttl: "1ms" }, registries: { [sandbox().registry]: { insecure: true } } },
    },
  );
  await app.client.submit({ app: app.name, target: "b", kind: "suspend" });
  const first = await app.notify();
  await app.reaches(await app.rolloutOf(first), ({ steps }) => steps[0].state === "passed");
  await app.until(first.b, ({ waitingFor }) => waitingFor?.includes("was suspended by test"));
  await Promise.all([publish("2.0.0"), app.repository.commit(files("2"))]);
  await app.client.submit({ app: app.name, target: "b", kind: "resume" });
  await app.held(first.b, "approval");
  await app.client.answer(first.b, "approve");
  expect(await app.over(first)).toMatchObject({ state: "succeeded", images: [`${image}:1.0.0`] });
  expect(await app.values()).toEqual({ a: "1", b: "1" });
  expect(await liveImage(`${app.name}-b`)).toBe(`${image}:1.0.0`);
  expect((await app.client.lanes(app.name))[1].overrides).toEqual([]);

  const second = await app.notify(["b"], ["*"]);
  const [third, fourth] = [await app.notify(), await app.notify()];
  expect(fourth).toEqual(third);
  await app.held(third.b, "approval");
  expect(await app.over(second)).toMatchObject({ state: "superseded" });
  await app.client.answer(third.b, "approve");
  await app.over(third);
  expect(await liveImage(`${app.name}-b`)).toBe(`${image}:2.0.0`);
  // Once for each content, though two rollouts brought the second.
  expect(await app.events("approval")).toHaveLength(2);
});

test("with a push during every soak, commits still reach the last step, and one that changes nothing needs no soak", async () => {
  const app = await shop(["a", "b"], twoSteps({ soak: "1s" }));
  let [count, last] = [1, await app.notify()];
  await eventually(async () => {
    last = await app.push(files(String(++count)));
    expect(Number((await app.values()).b)).toBeGreaterThan(2);
  }, 90_000);
  expect((await app.over(last)).state).toBe("succeeded");
  expect(await app.values()).toEqual({ a: String(count), b: String(count) });

  const longer = structuredClone(app.pipeline.config.apps);
  for (const spec of longer.get(app.name)) spec.rollout.steps[0].soakMs = 3_600_000;
  app.pipeline.reconfigure({ ...app.pipeline.config, apps: longer });
  expect(await app.over(await app.push({ "README.md": "Unrelated." }))).toMatchObject({
    state: "succeeded",
    minor: true,
  });
});

test("bad health in a soak halts it, with no watcher too, and a retry goes on from there", async () => {
  const app = await shop(["a", "b"], twoSteps({ soak: "4s" }), { first: files("1", "web:1") });
  const ids = await app.deploy();
  await app.reaches(await app.rolloutOf(ids), isSoaking);
  const setImage = (image) =>
    kubectl(["set", "image", "deployment/web", `web=${image}`, "-n", `${app.name}-a`]);
  await setImage("web:crash");
  const halted = await app.over(ids);
  expect(halted.reason).toContain("a was degraded during its soak");
  expect(await app.run({ app: app.name, target: "b", promote: "a" })).toMatchObject({
    refused: { gate: "order" },
  });
  expect(await app.run({ app: app.name, target: "a", kind: "correct" })).toMatchObject({
    state: "succeeded",
  });
  expect((await app.over(await app.notify())).reason).toContain(`same objects as rollout ${halted.id}`);
  expect(await app.values()).toEqual({ a: "1" });
  const origin = { queues: "shared", rollouts: app.pipeline.backend.rollouts.storage, now: Date.now() };
  expect(await newsIn(await app.events("rollout"), origin)).toMatchObject([
    { stop: { rollout: { id: halted.id, reason: halted.reason }, member: { id: ids.a } } },
  ]);

  const again = await app.client.retry(ids.b);
  expect(again).toMatchObject({ target: "b", rollout: halted.id });
  expect((await app.over({ b: again.id })).state).toBe("succeeded");
  expect(await app.values()).toEqual({ a: "1", b: "1" });
});

test("onFailure: rollback restores what it reached, last step first, and spares a later rollout", async () => {
  const targets = { a: {}, b: {}, c: { fixedImages: [{ image: "web", resultImage: "web:crash" }] }, d: {} };
  const steps = [{ targets: ["a"] }, { targets: ["b", "c"], maxParallel: 1 }, { targets: ["d"] }];
  const app = await shop(targets, { rollout: { onFailure: "rollback", steps } });
  await app.over(await app.notify());
  const halted = await app.over(await app.push(files("2", "web:1")));
  expect(states(halted)).toEqual(["succeeded", "succeeded", "failed", "cancelled"]);
  const restores = halted.steps.flatMap((step) =>
    step.targets.flatMap(({ restore }) => restore?.deploy ?? []),
  );
  const [a, ...later] = await Promise.all(restores.map((id) => app.client.get(id)));
  expect(later.map(({ state, finishedAt }) => [state, finishedAt <= a.createdAt])).toEqual(
    Array(2).fill(["succeeded", true]),
  );
  expect(await app.over(await app.push({ "README.md": "Unrelated." }))).toMatchObject({
    state: "halted",
    minor: true,
  });
  expect(await app.values()).toEqual({ a: "1", b: "1", c: "1", d: "1" });
  expect((await app.over(await app.push({ ...files("3"), "web.yaml": null }))).state).toBe("succeeded");
});

test("a later target alone gets only what has passed before it, unless an admin overrides", async () => {
  const app = await shop(["a", "b"], twoSteps(), { first: files("1", "web:1") });
  const toB = (more = {}) => app.run({ app: app.name, target: "b", ...more });
  const refused = await toB();
  expect(refused.refused).toMatchObject({
    gate: "order",
    reason: expect.stringContaining("has not been deployed to a"),
  });
  expect((await app.until((await app.client.retry(refused.id)).id)).refused?.gate).toBe("order");
  await app.run({ app: app.name, target: "a" });
  expect((await toB({ fixedImages: [{ image: "web", resultImage: "web:9" }] })).refused?.gate).toBe("order");
  await app.repository.commit(files("2"));
  expect((await toB()).refused?.gate).toBe("order");
  expect((await toB({ promote: "a" })).state).toBe("succeeded");
  expect(await app.values()).toEqual({ a: "1", b: "1" });
  expect(await toB({ override: "An outage." })).toMatchObject({ state: "succeeded", override: "An outage." });
  expect(await app.values()).toEqual({ a: "1", b: "2" });
});

test("an automatic rollout stops before a target that lacks its trigger", async () => {
  const steps = [{ targets: ["a"] }, { targets: ["b"] }, { targets: ["c"] }];
  const app = await shop({ a: {}, b: { triggers: [] }, c: {}, free: {} }, { rollout: { steps } });
  const ids = await app.notify(["a", "c", "free"]);
  expect(Object.keys(ids)).toEqual(["a", "free"]);
  expect(await app.until(ids.free)).not.toHaveProperty("rollout", expect.anything());
  await app.over(ids);
  expect(await app.values()).toEqual({ a: "1", free: "1" });
});

test("an explicit request, a rollback and a cancel each end a soak, and the step has not passed", async () => {
  const app = await shop(["a", "b"], twoSteps({ soak: "1h" }));
  const soaking = async (ids) => (await app.reaches(await app.rolloutOf(ids), isSoaking)) && ids;
  const first = await soaking(await app.notify());
  expect((await app.until(first.b, ({ hold }) => !!hold?.until)).hold).toEqual({
    on: "rollout",
    until: expect.any(String),
  });
  await app.repository.commit(files("2"));
  const second = await soaking(await app.deploy());
  expect(await app.over(first)).toMatchObject({
    state: "superseded",
    supersededBy: await app.rolloutOf(second),
  });

  await app.run({ app: app.name, target: "a", kind: "rollback" });
  expect((await app.over(second)).reason).toContain("a was rolled back");
  await app.repository.commit(files("3"));
  const third = await soaking(await app.deploy({ resume: true }));
  expect(states(await app.client.cancelRollout(await app.rolloutOf(third)))).toEqual([
    "succeeded",
    "cancelled",
  ]);
  expect((await app.over(await app.push({ "README.md": "Unrelated." }))).state).toBe("halted");
  expect(await app.values()).toEqual({ a: "3" });
});

test("another process takes a rollout on, and a step's approval is given once", async () => {
  const app = await shop(
    ["a", "b", "c", "d"],
    twoSteps({ soak: "2s" }, { maxParallel: 1, approval: { count: 2 } }),
  );
  const ids = await app.deploy();
  const id = await app.rolloutOf(ids);
  await app.reaches(id, isSoaking);
  await app.pipeline.close({ graceMs: 0 });
  const { pipeline, until } = await testPipeline(app.setup);
  for (const target of ["b", "c", "d"]) await until(ids[target], ({ hold }) => hold?.on === "approval");
  await pipeline.client({ kind: "cli", by: "first" }).answer(ids.b, "approve");
  await pipeline.client({ kind: "cli", by: "second" }).answer(ids.d, "approve");
  for (const target of ["b", "c", "d"])
    expect(await until(ids[target])).toMatchObject({ state: "succeeded", approvals: ["first", "second"] });
});

test("a command that runs its own pools runs a rollout too, and a failed member can be retried", async () => {
  const app = await shop(["a", "b"], twoSteps({ soak: "500ms" }), { queues: "own" });
  await app.client.freeze({ target: "b", until: "2999-01-01T00:00:00Z", reason: "A launch." });
  const ids = await app.deploy();
  const halted = await app.over(ids);
  expect(halted.reason).toContain("A launch.");
  await app.client.unfreeze((await app.client.freezes())[0].id);
  await app.repository.commit(files("2"));
  const again = await app.client.retry(ids.b);
  expect(await app.until(again.id)).toMatchObject({ state: "succeeded", revision: halted.revision });
  expect((await app.over(ids)).state).toBe("succeeded");
});
