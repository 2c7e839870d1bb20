import { describe, expect, it } from "vitest";
import { StageName } from "../../../../src/model/kinds.ts";
import { isWaiting, letRollOut, pausedWeb } from "../../../pipeline/gates/rig.ts";
import { liveImage, liveValue, settings, web } from "../../../pipeline/objects.ts";
import { gitRepository, kubectl, testRedis, uniqueName } from "../../../support/index.ts";
import { testPipeline } from "../../../support/pipeline.ts";
import { annotated, hooks, inWave, job, patient, pod, testApp } from "../objects.ts";

const file = (...objects) => ({ "all.yaml": objects.map((one) => JSON.stringify(one)).join("\n---\n") });
const editByHand = (app) =>
  app.kubectl(["patch", "configmap/settings", "-p", '{"data": {"value": "edited"}}']);
const poll = { kind: "poll", by: "schedule" } as const;

/** A new Redis with all that this one has now, as a replica that hears no more would have. It has no workers yet. */
async function replicaOf({ prefix }) {
  const [redis, copy] = [testRedis(), uniqueName("replica")];
  const script = `for _, key in ipairs(redis.call("KEYS", ARGV[1] .. ":*")) do
    if not key:find(":queues:") then redis.call("COPY", key, ARGV[2] .. key:sub(#ARGV[1] + 1)) end
  end`;
  await redis.eval(script, 0, prefix, copy);
  return async (stages = StageName.options) => {
    const replica = await testPipeline({ prefix: copy, stages });
    for (const id of await redis.zrange(`${copy}:unfinished`, "0", "-1")) {
      await replica.pipeline.backend.queues.add(await replica.pipeline.backend.records.get(id));
    }
    return replica;
  };
}

describe("two installs", () => {
  it("supersede each other's waiting deploy, whose later wave and prune then never run", async () => {
    const a = await testApp(patient);
    const b = await a.wiped();
    await a.ship([web("web:1"), inWave(1, settings("v1")), settings("needed", "legacy")]);
    const stuck = await a.submit([web("web:never-ready"), inWave(1, settings("v2"))]);
    await a.pipeline.until(stuck.id, isWaiting);
    const fix = await b.ship([web("web:3"), inWave(1, settings("v3")), settings("needed", "legacy")]);

    expect(await a.pipeline.until(stuck.id)).toMatchObject({ state: "superseded", supersededBy: fix.id });
    expect([await liveValue(a.name), await liveValue(a.name, "legacy")]).toEqual(["v3", "needed"]);
    expect(await a.inventory()).toMatchObject({
      writer: { number: 3, deploy: fix.id, finished: true },
      release: { deploy: fix.id },
    });
  });

  it("stop an unfinished writer even with a deploy that changes nothing", async () => {
    const a = await testApp(patient);
    await a.ship([web("web:1"), inWave(1, settings("v1"))]);
    await pausedWeb(a.name);
    const slow = await a.submit([web("web:2"), inWave(1, settings("v2"))]);
    await a.pipeline.until(slow.id, isWaiting);
    const b = await testApp({ ...a.keys, wait: false }, a.name, a.dir);
    await b.ship([web("web:2"), inWave(1, settings("v1"))]);
    await letRollOut(a.name);
    expect([(await a.pipeline.until(slow.id)).state, await liveValue(a.name)]).toEqual(["superseded", "v1"]);
  });

  it.each([
    ["looks its ref up again", {}, "succeeded"],
    ["is superseded if it is pinned", { ref: "main" }, "superseded"],
  ])("let the newest win: a deploy that was overtaken before it wrote %s", async (_, options, state) => {
    const repository = await gitRepository(file(settings("old")));
    const b = await testApp({ source: { git: repository.url } });
    const a = await testPipeline({ stages: ["fetch", "render", "resolve"] });
    const { id } = await a.submit(await b.request({}, options));
    await a.until(id, ({ stage }) => stage === "apply");
    await repository.commit(file(settings("new")));
    await b.ship();
    await a.pipeline.startPool("apply");
    expect([(await a.until(id)).state, await liveValue(b.name)]).toEqual([state, "new"]);
  });

  it("take turns freely, and neither corrects or rolls back over the other", async () => {
    const a = await testApp();
    const b = await a.wiped();
    await a.ship([settings("a0")]);
    const release = await a.ship([settings("a1")]);
    const theirs = await b.ship([settings("b1")]);

    expect((await a.deploy({}, { kind: "drift" })).error.message).toMatch(
      `${theirs.id}, which is not in this history`,
    );
    expect((await a.pipeline.client.lanes(a.name))[0].outranked).toMatchObject({ deploy: theirs.id });
    for (const kind of ["correct", "rollback"])
      expect((await a.deploy({}, { kind })).refused.gate).toBe("outranked");
    expect(await liveValue(a.name)).toBe("b1");

    await a.ship({}, { kind: "rollback", to: release.id });
    await a.ship({}, { kind: "resume" });
    await editByHand(a);
    await a.ship({}, { kind: "correct" });
    expect(await liveValue(a.name)).toBe("a1");
    expect((await b.deploy({}, { kind: "correct" })).refused.gate).toBe("outranked");
  });

  it("are not outranked by a writer that they have since replaced and deleted", async () => {
    const a = await testApp();
    await a.ship([settings("a")]);
    const b = await a.wiped();
    await b.ship([settings("b")]);
    await b.ship({}, { kind: "delete" });
    expect((await b.pipeline.client.lanes(b.name))[0].outranked).toBeUndefined();
  });

  it("follow each other's suspension, and its end", async () => {
    const a = await testApp();
    const b = await a.wiped();
    await a.ship([settings("a")]);
    await a.ship({}, { kind: "suspend" });
    for (const value of ["b1", "b2"])
      expect((await b.deploy([settings(value)])).refused.gate).toBe("suspension");
    expect(await liveValue(a.name)).toBe("a");

    await a.ship({}, { kind: "resume" });
    await b.ship([settings("b3")]);
    expect((await b.pipeline.client.lanes(a.name))[0].suspension).toBeUndefined();
  });

  it("take no write of the first release, which leaves the number as it is, for drift", async () => {
    const app = await testApp();
    await app.ship([settings("a")]);
    const { metadata } = await app.get("configmap/settings");
    const body = annotated(settings("b"), metadata.annotations);
    await app.kubectl(["apply", "--server-side", "--field-manager=towline", "-f-"], body);
    expect((await app.deploy({}, { kind: "correct" })).error.message).toContain("is not drift");
    expect(await liveValue(app.name)).toBe("b");
  });
});

describe("a replica that has missed the last deploys", () => {
  it("does not correct to the older release", async () => {
    const app = await testApp();
    await app.ship([settings("old")]);
    const failOver = await replicaOf(app.pipeline);
    await app.ship([settings("new")]);
    const replica = await failOver();
    expect((await replica.run(await app.request({}, { kind: "correct" }))).refused.gate).toBe("outranked");
    expect(await liveValue(app.name)).toBe("new");
  });

  it("does not put the app back into a namespace that it has left", async () => {
    const app = await testApp();
    await app.ship([settings("a")]);
    const [failOver, correction] = [
      await replicaOf(app.pipeline),
      await app.request({}, { kind: "correct" }),
    ];
    app.keys.namespace = `${app.name}-new`;
    await app.ship();
    expect((await (await failOver()).run(correction)).error.message).toContain(
      `to namespace ${app.name}-new`,
    );
    expect(await kubectl(["get", "configmap/settings", "-n", app.name, "--ignore-not-found"])).toBe("");
  });

  it("neither resumes an older deploy nor replays one that was queued", async () => {
    const app = await testApp(patient);
    await app.ship([web("web:1"), settings("needed", "legacy")]);
    const check = annotated(job("check", "1", { suspend: true }), { "helm.sh/hook": "pre-upgrade" });
    const resumed = await app.submit([check, web("web:2")]);
    await app.pipeline.until(resumed.id, isWaiting);
    const queued = await app.submit([web("web:3")]);
    const failOver = await replicaOf(app.pipeline);
    await app.kubectl(["patch", "job/check", "-p", '{"spec": {"suspend": false}}']);
    const newest = await app.ship([web("web:4"), settings("needed", "legacy")]);

    const replica = await failOver();
    for (const { id } of [resumed, queued]) {
      expect(await replica.until(id)).toMatchObject({ state: "superseded", supersededBy: newest.id });
    }
    expect([await liveImage(app.name), await liveValue(app.name, "legacy")]).toEqual(["web:4", "needed"]);
  });

  it("does not repeat a rollback over what another install has deployed since", async () => {
    const app = await testApp();
    const release = await app.ship([settings("v1")]);
    await app.ship([settings("v2")]);
    const startPrimary = await replicaOf(app.pipeline);
    const primary = await startPrimary([]);
    const { id } = await primary.submit(await app.request({}, { kind: "rollback", to: release.id }));
    const failOver = await replicaOf(primary);
    await primary.pipeline.startPool("apply");
    await primary.until(id);
    const other = await app.wiped();
    await other.ship([settings("v3")], { resume: true });
    const newest = await (await app.wiped()).ship([settings("v4")]);

    expect(await (await failOver()).until(id)).toMatchObject({
      state: "superseded",
      supersededBy: newest.id,
    });
    expect(await liveValue(app.name)).toBe("v4");
  });

  it("neither fails nor repeats a hook that has succeeded and is deleted", async () => {
    const app = await testApp(patient);
    const check = annotated(job("check", "1", { suspend: true }), {
      "helm.sh/hook": "pre-install",
      "helm.sh/hook-delete-policy": "hook-succeeded",
    });
    const later = annotated(pod("later"), check.metadata.annotations);
    const { id } = await app.submit([check, later, settings("a")]);
    await app.pipeline.until(id, isWaiting);
    const failOver = await replicaOf(app.pipeline);
    await app.kubectl(["patch", "job/check", "-p", '{"spec": {"suspend": false}}']);
    await app.pipeline.until(id);

    const log = await app.audit();
    const again = await (await failOver()).until(id);
    expect(again.state).toBe("succeeded");
    expect(hooks(again)).toEqual(["pre-install check succeeded", "pre-install later succeeded"]);
    expect((await log.writes()).filter(({ name }) => ["check", "later"].includes(name))).toEqual([]);
  });

  it("runs a deploy again at a newer commit as a new writer, which another install notices", async () => {
    const repository = await gitRepository(file(settings("v1")));
    const app = await testApp({ source: { git: repository.url } });
    const primary = await testPipeline({ stages: [] });
    const { id } = await primary.submit(await app.request());
    const failOver = await replicaOf(primary);
    for (const stage of StageName.options) await primary.pipeline.startPool(stage);
    await primary.until(id);

    await repository.commit(file(settings("v2")));
    const other = await testPipeline({ stages: ["fetch", "render", "resolve"] });
    const slow = await other.submit(await app.request());
    await other.until(slow.id, ({ stage }) => stage === "apply");
    await repository.commit(file(settings("v3")));
    const { revision } = await (await failOver()).until(id);
    expect(await app.inventory()).toMatchObject({ writer: { number: 2, revision }, release: { revision } });

    await other.pipeline.startPool("apply");
    expect([(await other.until(slow.id)).state, await liveValue(app.name)]).toEqual(["succeeded", "v3"]);
  });

  it("does not write a deploy's older commit over the one that it went on to", async () => {
    const repository = await gitRepository(file(settings("v1")));
    const app = await testApp({ source: { git: repository.url } });
    const primary = await testPipeline({ stages: ["fetch", "render", "resolve"] });
    const { id } = await primary.submit(await app.request());
    await primary.until(id, ({ stage }) => stage === "apply");
    const failOver = await replicaOf(primary);
    await repository.commit(file(settings("v2")));
    await app.ship();
    await repository.commit(file(settings("v3")));
    await primary.pipeline.startPool("apply");
    await primary.until(id);

    expect([(await (await failOver()).until(id)).state, await liveValue(app.name)]).toEqual([
      "succeeded",
      "v3",
    ]);
  });
});

describe("once Redis has lost everything", () => {
  it("content that was rolled back stays out, until a person asks for it or it changes", async () => {
    const app = await testApp({ rollback: "onFailure" });
    await app.ship([web("web:1")]);
    const failed = await app.deploy([
      web("web:2"),
      annotated(job("check", "crash"), { "helm.sh/hook": "post-upgrade" }),
    ]);
    await app.pipeline.until((await app.pipeline.client.list({}))[0].id);
    expect((await app.inventory()).rejected.deploy).toBe(failed.id);

    const polls = await testPipeline({ trigger: poll });
    expect((await polls.run(await app.request())).refused.gate).toBe("rejected");
    expect(await liveImage(app.name)).toBe("web:1");
    expect((await polls.run(await app.request([web("web:3")]))).state).toBe("succeeded");
  });

  it("no poll brings a deleted app back, though a person can", async () => {
    const app = await testApp();
    await app.ship([settings("a")]);
    const deletion = await app.ship({}, { kind: "delete" });
    expect(await app.inventory()).toMatchObject({ objects: {}, deleted: { deploy: deletion.id } });

    const polls = await testPipeline({ trigger: poll });
    expect((await polls.run(await app.request())).refused.reason).toContain("has deleted");
    expect(await app.get("configmap/settings")).toBeNull();
    await (await app.wiped()).ship();
    expect((await app.inventory()).writer.number).toBe(3);
  });
});

describe("an inventory that is deleted by hand", () => {
  async function withoutInventory() {
    const app = await testApp();
    await app.ship([settings("a"), settings("a", "extra")]);
    const before = await app.inventory();
    await app.kubectl(["delete", "configmap", `towline.${app.name}.sandbox`]);
    return { app, before };
  }

  it("is drift, which a correction puts right", async () => {
    const { app, before } = await withoutInventory();
    await app.ship({}, { kind: "drift" });
    expect((await app.pipeline.client.lanes(app.name))[0].drift).toMatchObject({
      state: "drifted",
      objects: [{ name: `towline.${app.name}.sandbox`, change: "missing" }],
    });
    await app.ship({}, { kind: "correct" });
    expect(await app.inventory()).toEqual(before);
  });

  it.each([
    ["deploy", "configmap/settings"],
    ["delete", ""],
  ])("orphans nothing at the next %s", async (kind, left) => {
    const { app } = await withoutInventory();
    expect((await app.ship([settings("b")], { kind })).warnings.join()).toContain(
      "rebuilt from the last release",
    );
    expect(
      await app.kubectl(["get", "configmap/settings", "configmap/extra", "--ignore-not-found", "-o=name"]),
    ).toBe(left);
  });
});

describe("a tenant with rights in one namespace", () => {
  const inventoryOf = (app, text) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: `towline.${app}.sandbox`, labels: { "towline.dev/inventory": app } },
    data: { "inventory.json": text },
  });
  const claiming = (victim) => ({
    objects: { [`/ConfigMap/${victim.name}/settings`]: {} },
    formerOwners: [`${victim.name}/${victim.name}/sandbox`],
  });

  it("cannot stand in for another app's inventory", async () => {
    const [tenant, victim, app] = [await testApp(), await testApp(), await testApp()];
    await Promise.all([tenant.ship([settings("a")]), victim.ship([settings("a")])]);
    const overrides = [{ image: "web", sourceImage: "web:1", resultImage: "tenant:1" }];
    const forged = { ...(await tenant.inventory()), ...claiming(victim), app: app.name, overrides };
    await tenant.kubectl(["apply", "-f-"], inventoryOf(app.name, JSON.stringify(forged)));
    await app.ship([web("web:1")]);
    expect([await liveImage(app.name), await liveValue(victim.name)]).toEqual(["web:1", "a"]);
  });

  it("cannot prune another's object by editing its own inventory", async () => {
    const [tenant, victim] = [await testApp(), await testApp()];
    await Promise.all([tenant.ship([settings("a")]), victim.ship([settings("a")])]);
    const forged = JSON.stringify({ ...(await tenant.inventory()), ...claiming(victim) });
    await tenant.kubectl(
      ["apply", "--server-side", "--force-conflicts", "-f-"],
      inventoryOf(tenant.name, forged),
    );
    await tenant.ship([settings("b")]);
    expect(await liveValue(victim.name)).toBe("a");
  });

  it("cannot fail or hold up the pruning of another's Namespace, and nor can the record of a deletion", async () => {
    const [tenant, app] = [await testApp(), await testApp()];
    const name = uniqueName("spare");
    await Promise.all([
      tenant.ship([settings("a")]),
      app.ship([
        settings("a"),
        annotated(
          { apiVersion: "v1", kind: "Namespace", metadata: { name } },
          { "towline.dev/prune": "enabled" },
        ),
      ]),
    ]);
    const guest = await testApp({ namespace: name });
    await guest.ship([settings("a")]);
    await guest.ship({}, { kind: "delete" });
    const squatting = {
      ...(await tenant.inventory()),
      app: "squatter",
      objects: { [`/Secret/${name}/x`]: {} },
    };
    await tenant.kubectl(["apply", "-f-"], inventoryOf("damaged", "{"));
    await tenant.kubectl(["apply", "-f-"], inventoryOf("squatter", JSON.stringify(squatting)));
    await app.ship([settings("a")]);
    expect(await kubectl(["get", "namespace", name, "--ignore-not-found"])).not.toContain("Active");
  });
});
