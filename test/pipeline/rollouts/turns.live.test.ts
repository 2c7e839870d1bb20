import { expect, onTestFinished, test, vi } from "vitest";
import { MissingBlobError, PermanentError, TransientError } from "../../../src/model/errors.ts";
import { askGates } from "../../../src/pipeline/gates/gates.ts";
import { adopt } from "../../../src/pipeline/lanes/transitions/adopt.ts";
import { readBaseline } from "../../../src/triggers/baseline.ts";
import { createChecks } from "../../../src/triggers/checks.ts";
import { world } from "../lanes/world.ts";
import { isSoaking, states, twoSteps } from "./rig.ts";

/** Two targets, with stand-ins for the stages, for orders of events that real workers meet by chance. */
async function scripted(keys, otherApps = {}) {
  const site = await world(
    "manual",
    { targets: { a: { namespace: "a" }, b: { namespace: "b" } }, ...keys },
    otherApps,
  );
  const { client, backend, config } = site;
  /** Runs what can run, except for what waits to try again. */
  async function drain(only = (_deploy) => true) {
    for (;;) {
      const deploys = await Promise.all((await site.runnable()).map((id) => client.get(id)));
      const next = deploys.find((deploy) => deploy.hold?.on !== "retry" && only(deploy));
      if (!next) return;
      await site.work(next.id);
    }
  }
  const submit = async (request) => (await client.submit({ app: "shop", ...request }))[0];
  return {
    ...{ site, client, backend, drain, submit },
    async release(head, request = undefined) {
      site.head = head;
      const { id, rollout } = await (request ? submit(request) : site.push());
      await drain();
      return rollout ? client.rollout(rollout) : client.get(id);
    },
    contents: () => site.targets.map((target) => site.clusterOf(target).second),
    approve: (id) => site.pipeline.client({ kind: "cli", by: "other" }).answer(id, "approve"),
    /** What a drift check does when it reads an inventory that another install has written. */
    learn: (target, facts) =>
      backend.lanes.change([
        {
          lane: `shop/${target}`,
          withHistory: true,
          decide: (change) => adopt(change, facts, { id: "d-check" }),
        },
      ]),
    async poll(target) {
      const spec = config.apps.get("shop").find((one) => one.target === target);
      const check = createChecks(backend, config).source;
      const [id] = await backend.lanes.submit(await check.entries(spec), 4);
      await drain();
      const queued = await check.act(spec, await backend.records.get(id), await readBaseline(backend, spec));
      await drain();
      return !!queued;
    },
  };
}

const hour = { soak: "1h" };
const stranger = { writer: { deploy: "d-elsewhere", number: 9, requestedAt: 0, finished: true } };

test("onFailure: rollback ends where a hook has failed before anything was changed", async () => {
  const { release, contents } = await scripted(twoSteps({}, {}, { onFailure: "rollback" }));
  await release("1 good");
  await release("2 good");
  const halted = await release("3 hooked");
  expect(halted.restoring).toBeUndefined();
  expect(halted.steps[0].targets[0].restore).toEqual({ skipped: "Nothing was changed there." });
  await release("4 good");
  expect(contents()).toEqual(["4 good", "4 good"]);
});

test("a fix takes over from a rollout that keeps trying, with its image updates", async () => {
  const { site, client, backend, drain, contents } = await scripted(twoSteps());
  site.beforeStage = (stage, { revision }) => {
    if (stage === "resolve" && revision === "0 good") throw new TransientError("No such host.");
  };
  const stuck = await site.push({ updates: ["example.com/web"] });
  await site.work(stuck.id);
  site.head = "1 good";
  const fix = await site.push();
  await drain();
  expect(await client.rollout(stuck.rollout)).toMatchObject({
    state: "superseded",
    supersededBy: fix.rollout,
  });
  expect((await backend.records.get(fix.id)).updates).toBe("example.com/web\n");
  expect(contents()).toEqual(["1 good", "1 good"]);
});

test("and from one that has begun to write, once that has had the app's timeout", async () => {
  const { site, client, backend, release, drain, contents } = await scripted({
    ...twoSteps(),
    wait: { timeout: "1h" },
  });
  site.beforeStage = (_, { revision, admittedAt }) => {
    if (revision === "1 slow" && admittedAt) throw new TransientError("A webhook is down.");
  };
  const stuck = await release("1 slow");
  expect((await release("2 good")).steps[0].waitingFor).toContain(stuck.id);
  const stored = await backend.rollouts.storage.read("shop");
  stored.rollouts[0].steps[0].enteredAt -= 3_600_000;
  await backend.rollouts.storage.write(stored);
  await site.work(stuck.steps[0].targets[0].deploy);
  await drain();
  expect((await client.rollout(stuck.id)).state).toBe("superseded");
  expect(contents()).toEqual(["2 good", "2 good"]);
});

test("a push does not merge past a request for one target, which would supersede it", async () => {
  const { site, submit, drain, contents } = await scripted(twoSteps());
  await site.push();
  const before = await site.push();
  await submit({ target: "a" });
  const [after, again] = [await site.push(), await site.push()];
  expect(after.rollout).not.toBe(before.rollout);
  expect(again.rollout).toBe(after.rollout);
  await drain();
  expect(contents()).toEqual(["0 good", "0 good"]);
});

test("a request that is repeated under its key gets the rollout that the first had to give up", async () => {
  const { client, backend, drain, contents } = await scripted(twoSteps());
  const lost = vi.spyOn(backend.lanes, "submit").mockRejectedValueOnce(new MissingBlobError("It is gone."));
  onTestFinished(() => lost.mockRestore());
  const send = () => client.submit({ app: "shop" }, { idempotencyKey: "once" });
  const [{ rollout }] = await send();
  await drain();
  expect(contents()).toEqual(["0 good", "0 good"]);
  await send();
  expect(await client.rollouts({ app: "shop" })).toMatchObject([{ id: rollout, state: "succeeded" }]);
});

test("a member whose rollout is lost does not wait for ever", async () => {
  const { site, backend } = await scripted(twoSteps());
  const submit = backend.lanes.submit.bind(backend.lanes);
  backend.lanes.submit = (...request) =>
    backend.rollouts.storage.erase("shop").then(() => submit(...request));
  const { id, hold } = await site.push();
  const [lane, until, { keyspace }] = [await site.lane(), Date.parse(hold.until), backend.store];
  expect(Number(await keyspace.redis.zscore(keyspace.key("wakes"), lane.name))).toBe(until);
  const question = { moment: "submission", deploy: lane.deploys.get(id), lane: { ...lane, now: until } };
  expect(askGates(question)).toMatchObject({ answer: "refuse", reason: expect.stringContaining("was lost") });
});

test("a poll of a later target asks once for a commit that stops short of it", async () => {
  const { site, release, poll } = await scripted(twoSteps());
  await release("1 good");
  for (const head of ["2 unrenderable", "3 crashing", "3 crashing#unrelated"]) {
    site.head = head;
    expect([await poll("b"), await poll("b"), await poll("a")], head).toEqual([true, false, false]);
  }
});

test("a rollout that stops short of a lane does not hide its failure, and the history keeps what a retry needs", async () => {
  const { site, client, backend, release, drain, contents } = await scripted(twoSteps());
  site.beforeStage = (stage, { admittedAt }) => {
    if (stage === "apply" && admittedAt) throw new PermanentError("It is not ready.");
  };
  const halted = await release("1 slow");
  const [failed, unreached] = halted.steps.map(({ targets }) => targets[0].deploy);
  const repeat = await release("1 slow#unrelated");
  expect(states(repeat)).toEqual(["cancelled", "cancelled"]);
  expect(await backend.records.keptBlobs(repeat.steps[0].targets[0].deploy)).toContain(
    (await backend.rollouts.get(repeat.id)).release.images,
  );
  expect((await site.lane("a")).latest).toBe(failed);

  expect([...(await site.lane("b")).deploys.keys()]).toContain(unreached);
  site.beforeStage = () => {};
  site.head = "2 good";
  await client.retry(failed);
  await drain();
  expect(contents()).toEqual(["1 slow", "1 slow"]);
});

test("two retries at once make one", async () => {
  const { client, release, site } = await scripted(twoSteps());
  const { id } = await release("1 crashing");
  const results = await Promise.allSettled([client.retryRollout(id), client.retryRollout(id)]);
  expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  await site.rest();
  expect(await client.list({ app: "shop", target: "b", state: "waiting" })).toHaveLength(1);
});

test("a cancel also stops the same release in the rollout behind, until a retry has finished it", async () => {
  const { site, client, drain, release, contents } = await scripted(twoSteps());
  const first = await site.push();
  site.head = "0 good#unrelated";
  await drain(({ target }) => target === "a");
  const second = await site.push();
  await drain(({ target }) => target === "a");
  await client.cancelRollout(first.rollout);
  await drain();
  expect((await client.rollout(second.rollout)).state).toBe("halted");
  expect(contents()).toEqual(["0 good", undefined]);

  await client.retryRollout(first.rollout);
  await drain();
  expect((await release("0 good#another")).state).toBe("succeeded");
});

test("a soak does not pass on the health of what another install has written", async () => {
  const { client, backend, release, learn } = await scripted(twoSteps(hour));
  const soaking = await release("1 good");
  expect(isSoaking(soaking)).toBe(true);
  await learn("a", stranger);
  await backend.rollouts.advance("shop");
  expect(await client.rollout(soaking.id)).toMatchObject({
    state: "superseded",
    reason: expect.stringContaining("d-elsewhere"),
  });
});

test("a member goes on once its lane learns that another install has resumed it", async () => {
  const { submit, release, learn, drain, contents } = await scripted(twoSteps());
  await submit({ target: "b", kind: "suspend" });
  await release("1 good");
  await learn("b", { suspension: { suspended: false, by: "other", at: "2999-01-01T00:00:00Z" } });
  await drain();
  expect(contents()).toEqual(["1 good", "1 good"]);
});

test("a deploy can still be approved after another install has written", async () => {
  const { release, learn, drain, approve, contents } = await scripted({ approval: {} });
  const { id } = await release("1 good", { target: "a" });
  await learn("a", stranger);
  await drain();
  await approve(id);
  await drain();
  expect(contents()[0]).toBe("1 good");
});

test("of two that wait, each is told of once, and the later is made again once the earlier has written", async () => {
  const { site, backend, client, release, drain, approve, contents } = await scripted({ approval: {} });
  const [first, second] = [
    await release("1 good", { target: "a" }),
    await release("2 good", { target: "a" }),
  ];
  await backend.lanes.wake(["shop/a"]);
  const { events } = await backend.events.after(undefined);
  expect(events.filter(({ type }) => type === "approval")).toHaveLength(2);
  site.head = "3 good";
  await approve(first.id);
  await drain();
  expect((await client.get(second.id)).stages.render.attempts).toBe(2);
  await approve(second.id);
  await drain();
  expect(contents()[0]).toBe("2 good");
});

test("an image update does not take the sources of a request that waits for approval", async () => {
  const { site, client, release, drain } = await scripted({ approval: {}, triggers: ["image"] });
  await release("1 good", { override: "The first." });
  await release("2 good", { target: "a", ref: "mine" });
  const { id } = await site.push({ updates: ["*"] });
  await drain();
  expect((await client.get(id)).revision).toBe("1 good");
});

test("a dependant's rollout is not put off by each new push, and its timeout stops while the dependency is held", async () => {
  const targets = (b) => ({ targets: { a: {}, b: { cluster: "other", ...b } } });
  const db = { ...targets({}), ...twoSteps({ approval: {} }) };
  const { site, client, drain, approve, contents } = await scripted(
    { ...targets({ dependsOn: ["db"] }), ...twoSteps() },
    { db },
  );
  const first = await site.push();
  await drain(({ target }) => target === "a");
  const dependency = await site.push({ app: "db" });
  await drain();
  site.head = "1 good";
  await site.push();
  await drain();
  const { state, steps } = await client.rollout(first.rollout);
  expect([state, steps[1].targets[0].hold]).toEqual(["running", { on: "dependency" }]);
  await approve(dependency.id);
  await drain();
  expect(contents()).toEqual(["1 good", "1 good"]);
});
