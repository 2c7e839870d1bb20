import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { isFinal } from "../../../src/model/deploy.ts";
import { ClaimLostError } from "../../../src/model/errors.ts";
import { createBackend } from "../../../src/pipeline/backend.ts";
import { maxQueuedPerLane } from "../../../src/pipeline/lanes/lane-scripts.ts";
import { sweep } from "../../../src/pipeline/worker/sweeper.ts";
import { testRedis, uniqueName } from "../../support/index.ts";

// These play the worker's part by hand, to reach orders of events that real workers meet only by chance.
function lane({ keep = 20 } = {}) {
  const config = parseConfig({ redis: { prefix: uniqueName() } }, "/");
  const backend = createBackend(testRedis(), testRedis(), config, "shared");
  onTestFinished(() => backend.queues.close());
  const { lanes, records, store } = backend;
  const entry = (spec, more = {}) => ({
    id: uniqueName("d"),
    terms: {
      kind: "rollback",
      app: "shop",
      target: "a",
      cluster: "a",
      trigger: { kind: "cli", by: "test" },
      options: {},
    },
    fields: { spec },
    blobs: [spec],
    ...more,
  });
  const submit = async (more = {}) =>
    (await lanes.submit([entry(await store.blobs.putJson(uniqueName()), more)], keep))[0];
  const claim = (id) => lanes.claim(id, "apply");
  const finish = async (id, state = "succeeded", { idle = false, content = id } = {}) =>
    lanes.commit(await claim(id), { kind: "finish", state, idle }, { content });
  const state = async (id) => (await records.get(id)).state;
  const history = async () => {
    const ids = [];
    for await (const { id } of records.history(["shop/a"])) ids.push(id);
    return ids;
  };
  return { ...backend, backend, entry, submit, claim, finish, state, history };
}

test("runs requests one at a time, in order", async () => {
  const { submit, claim, finish, records } = lane();
  const [a, b, c] = [await submit(), await submit(), await submit()];
  expect(await claim(b)).toBeUndefined();
  expect((await records.get(c)).waitingFor).toContain(b);
  await finish(a, "failed");
  expect(await claim(c)).toBeUndefined();
  expect(await claim(b)).toBeDefined();
});

test("refuses every write of a run that another has taken over", async () => {
  const { submit, claim, lanes, state } = lane();
  const id = await submit();
  const [stale, fresh] = [await claim(id), await claim(id)];
  await expect(lanes.checkClaim(stale)).rejects.toThrow(ClaimLostError);
  await expect(lanes.writeNote(stale, "note", 1, [])).rejects.toThrow(ClaimLostError);
  await expect(lanes.commit(stale, { kind: "finish", state: "failed" }, {})).rejects.toThrow(ClaimLostError);
  await lanes.commit(fresh, { kind: "finish", state: "succeeded" }, {});
  await expect(lanes.checkClaim(fresh)).rejects.toThrow(ClaimLostError);
  expect(await state(id)).toBe("succeeded");
});

test("lets a waiting deploy give way, whether the newer request comes before or after the wait", async () => {
  const { submit, claim, lanes, records } = lane();
  const a = await submit();
  await lanes.commit(await claim(a), { kind: "wait", yields: true }, {});
  const b = await submit();
  const running = await claim(b);
  const c = await submit();
  expect(await lanes.commit(running, { kind: "wait", yields: true }, {})).toBe(false);
  expect(await records.findAll([a, b])).toMatchObject([
    { state: "superseded", supersededBy: b },
    { state: "superseded", supersededBy: c },
  ]);
});

test("does not interrupt a wait that may not give way", async () => {
  const { submit, claim, lanes, state } = lane();
  const a = await submit();
  await lanes.commit(await claim(a), { kind: "wait", yields: false }, {});
  expect([await state(await submit()), await state(a)]).toEqual(["queued", "waiting"]);
});

test("merges automatic requests that have not begun, but never past an explicit one", async () => {
  const { submit, claim, records } = lane();
  const begun = await submit({ merges: true });
  await claim(begun);
  const waiting = await submit({ merges: true, updates: ["a"] });
  expect(await submit({ merges: true, updates: ["b", "a"] })).toBe(waiting);
  expect((await records.get(waiting)).updates).toBe("a\nb\n");
  const explicit = await submit();
  expect(new Set([begun, waiting, explicit, await submit({ merges: true })]).size).toBe(4);
});

test("takes a repeated submission once", async () => {
  const { submit, history } = lane();
  const id = await submit();
  expect(await submit({ id })).toBe(id);
  expect(await history()).toEqual([id]);
});

test("refuses requests past the lane's limit, and all of a request or none", async () => {
  const { lanes, entry, store, submit, records } = lane();
  const spec = await store.blobs.putJson("spec");
  await lanes.submit(
    Array.from({ length: maxQueuedPerLane + 1 }, () => entry(spec)),
    20,
  );
  await expect(submit()).rejects.toThrow(`already has ${maxQueuedPerLane} queued requests`);
  const elsewhere = entry(spec);
  elsewhere.terms.target = "b";
  await expect(lanes.submit([elsewhere, entry(spec)], 20)).rejects.toThrow("limit");
  expect(await records.find(elsewhere.id)).toBeUndefined();
});

test("bounds the history, but keeps the applied deploy and the one before it", async () => {
  const { submit, finish, history } = lane({ keep: 2 });
  const ids = [];
  for (const state of ["succeeded", "succeeded", "succeeded", "failed", "failed", "failed"]) {
    ids.push(await submit());
    await finish(ids.at(-1), state);
  }
  expect(await history()).toEqual([ids[5], ids[4], ids[2], ids[1]]);
});

test("does not let deploys that changed nothing crowd out the others", async () => {
  const { submit, finish, history } = lane({ keep: 2 });
  const ids = [];
  for (const idle of [false, false, true, true, true]) {
    ids.push(await submit());
    await finish(ids.at(-1), "succeeded", { idle, content: "same" });
  }
  expect(await history()).toEqual([ids[4], ids[1], ids[0]]);
});

test("frees a deploy's keys and blobs once it has left the history", async () => {
  const { submit, finish, store, records, backend } = lane({ keep: 1 });
  const { redis } = store.keyspace;
  const old = await submit();
  const { spec } = await records.get(old);
  await finish(old, "failed");
  await finish(await submit(), "failed");
  await redis.zadd(store.keyspace.key("expiring"), "XX", 0, old);
  await sweep(backend, 0);
  expect(await redis.keys(store.keyspace.key("deploy*", old))).toEqual([]);
  expect(await redis.hexists(store.keyspace.key("blob-pins"), spec)).toBe(0);
});

test("gives a deploy whose job was lost a new one", async () => {
  const { submit, queues, backend } = lane();
  await submit();
  await queues.queue("apply").drain();
  await sweep(backend, 0);
  await sweep(backend, 0);
  expect(await queues.queue("apply").getWaitingCount()).toBe(1);
});

test("in any order of events, one deploy holds the lane, none overtakes, and all end", async () => {
  const events = fc.array(
    fc.tuple(fc.constantFrom("submit", "merge", "claim", "wait", "finish", "cancel"), fc.nat(9)),
    { maxLength: 40, size: "max" },
  );
  await fc.assert(
    fc.asyncProperty(events, async (script) => {
      const { submit, claim, lanes, records, finish } = lane({ keep: 100 });
      const [ids, claims, started] = [[await submit()], [], []];
      for (const [event, pick] of script) {
        const [id, held] = [ids[pick % ids.length], claims[pick % claims.length]];
        if (event === "submit" || event === "merge") {
          const added = await submit({ merges: event === "merge" });
          if (!ids.includes(added)) ids.push(added);
        } else if (event === "claim") {
          const made = await claim(id);
          if (made) claims.unshift(made) && started.push(ids.indexOf(id));
        } else if (event === "cancel") await lanes.cancel(id, "test", { now: pick > 4 });
        else if (held) {
          const step =
            event === "wait" ? { kind: "wait", yields: pick > 2 } : { kind: "finish", state: "failed" };
          await lanes.commit(held, step, {}).catch((error) => expect(error).toBeInstanceOf(ClaimLostError));
        }
        const open = (await records.findAll(ids)).filter(({ state }) => !isFinal(state));
        expect((await records.lane("shop/a")).active).toBe(open[0]?.id);
        expect(open.slice(1).filter(({ state }) => state !== "queued")).toEqual([]);
      }
      expect(started).toEqual(started.toSorted((a, b) => a - b));
      for (const id of ids) if (await claim(id)) await finish(id);
      expect((await records.findAll(ids)).every(({ state }) => isFinal(state))).toBe(true);
    }),
    { seed: 1, numRuns: 20 },
  );
});
