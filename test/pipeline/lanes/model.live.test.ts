import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { isFinal } from "../../../src/model/deploy.ts";
import { UsageError } from "../../../src/model/errors.ts";
import { approval } from "../../../src/pipeline/gates/approval.ts";
import { freeze } from "../../../src/pipeline/gates/freeze.ts";
import { order } from "../../../src/pipeline/gates/order.ts";
import { rollout } from "../../../src/pipeline/gates/rollout.ts";
import { suspension } from "../../../src/pipeline/gates/suspension.ts";
import { historyOf, unfinishedIn } from "../../../src/pipeline/lanes/lane.ts";
import { isAutomatic } from "../../../src/pipeline/lanes/record.ts";
import { playSafeguards, weights as safeguardWeights } from "./safeguards-model.ts";
import { keep, world } from "./world.ts";

const weights = {
  commit: 4,
  push: 4,
  deploy: 3,
  resuming: 2,
  release: 3,
  drain: 3,
  rollback: 3,
  suspend: 1,
  resume: 2,
  cancel: 1,
  delete: 1,
  correct: 1,
  work: 6,
  finish: 9,
};
const versions = ["good", "good", "slow", "slow", "crashing", "unrenderable", "invalid"];

function scriptsOf(weighted, maxLength) {
  const actions = Object.entries(weighted).flatMap(([name, weight]) => Array(weight).fill(name));
  return fc.array(fc.tuple(fc.constantFrom(...actions), fc.nat(13)), {
    minLength: 5,
    maxLength,
    size: "max",
  });
}

const optionsFor = (runs) => ({
  seed: Number(process.env.MODEL_SEED ?? 1),
  unbiased: true,
  endOnFailure: true,
  numRuns: Number(process.env.MODEL_RUNS ?? runs),
});

/** The design's rules, kept apart from the code under test: it knows only what was asked and what was written. */
class Model {
  /** Those that began to write, in order. */
  writes = [];
  suspended = false;
  seen = new Set();

  /** What a rollback without `to` restores. Nothing while that depends on how an unfinished one ends. */
  expectedRestore(deploys) {
    const writes = this.writes.filter(({ terms }) => terms.kind !== "correct").toReversed();
    const [last] = writes;
    if (last?.terms.kind === "rollback" && deploys.get(last.id).state !== "succeeded") return last.content;
    const unwanted = [last?.content];
    for (const [at, { id, terms, content }] of writes.entries()) {
      if (content && deploys.get(id).state === "succeeded" && !unwanted.includes(content)) return content;
      if (terms.kind === "rollback")
        unwanted.push(writes.slice(at).find((one) => one.content !== content)?.content);
    }
    return undefined;
  }
}

async function play(script, rollback, reached) {
  const site = await world(rollback);
  const { client, backend, cluster } = site;
  const model = new Model();
  /** Every deploy that there has been, as it was last seen. */
  const deploys = new Map();
  let lane = await site.lane();
  site.onAdmission = (record) => {
    const { kind, options } = record.terms;
    if (kind === "deploy" || kind === "correct") expect(model.suspended && !options.resume).toBe(false);
    if (kind === "correct") expect(record.content).toBe(model.writes.at(-1).content);
    if (kind === "deploy" && isAutomatic(record)) expect(record.content).not.toBe(lane.rejected);
    const position = ({ id }) => deploys.get(id).position;
    const last = model.writes.findLast(({ terms }) => terms.kind !== "correct");
    if (last && kind !== "correct") expect(position(record)).toBeGreaterThan(position(last));
    model.writes.push(record);
  };

  async function look() {
    const before = lane;
    lane = await site.lane();
    const gone = [...deploys.values()].filter(({ id, state }) => !isFinal(state) && !lane.deploys.has(id));
    for (const { id, position } of gone) deploys.set(id, { ...(await backend.records.get(id)), position });
    for (const deploy of historyOf(lane)) deploys.set(deploy.id, deploy);
    for (const deploy of deploys.values()) {
      if (!isFinal(deploy.state) || model.seen.has(deploy.id)) continue;
      model.seen.add(deploy.id);
      checkEnd(deploy);
    }
    if (before.suspension?.suspended && !lane.suspension.suspended && model.suspended) {
      // Only a deploy with `resume` ends a suspension by itself, and only by succeeding.
      const { id, terms } = model.writes.at(-1);
      expect([terms.options.resume, deploys.get(id).state]).toEqual([true, "succeeded"]);
      reached.add("resumed by a deploy");
      model.suspended = false;
    }
    expect(!!lane.suspension?.suspended).toBe(model.suspended);
    const unfinished = unfinishedIn(lane);
    expect(unfinished.filter(({ admittedAt }) => admittedAt).length).toBeLessThanOrEqual(1);
    expect(lane.active === undefined).toBe(unfinished.length === 0);
    const counted = historyOf(lane).filter(({ state, refused }) => isFinal(state) && !refused);
    expect(counted.length).toBeLessThanOrEqual(keep + 7);
    expect(historyOf(lane).filter(({ refused }) => refused).length).toBeLessThanOrEqual(1);
    if (lane.applied) expect(lane.deploys.has(lane.applied)).toBe(true);
    if (counted.length > 0) expect(lane.deploys.get(lane.latest).refused).toBeUndefined();
  }

  function checkEnd(deploy) {
    const { id, state, terms, content, supersededBy, refused } = deploy;
    reached.add(refused ? `refused by ${refused.gate}` : `${terms.kind} ${state}`);
    const hasWritten = model.writes.some((one) => one.id === id);
    if (refused) expect(hasWritten).toBe(false);
    if (state === "succeeded") expect(cluster).toEqual({ first: content, second: content });
    if (state !== "superseded") return;
    const successor = deploys.get(supersededBy);
    expect(model.writes.map((one) => one.id)).toContain(supersededBy);
    expect(successor.terms.kind).not.toBe("correct");
    if (terms.kind === "rollback") expect(isAutomatic(successor)).toBe(false);
  }

  async function ask(submit) {
    const view = ({ applied, suspension, rejected, failure, active, queue }) =>
      JSON.stringify([applied, suspension, rejected, failure, active, queue]);
    const kept = () => historyOf(lane).flatMap(({ id, refused }) => (refused ? [] : id));
    const before = [view(lane), kept()];
    const deploy = await submit().catch((error) => void expect(error).toBeInstanceOf(UsageError));
    if (deploy && !deploy.refused) return deploy;
    await look();
    expect([view(lane), kept()]).toEqual(before);
    return undefined;
  }
  const request = (more) => ask(async () => (await client.submit({ app: "shop", ...more }))[0]);

  const steps = {
    commit: (pick) => {
      site.head = `${Number.parseInt(site.head, 10) + 1} ${versions[pick % versions.length]}`;
    },
    push: () => ask(site.push),
    deploy: () => request({}),
    resuming: () => request({ resume: true }),
    correct: () => request({ kind: "correct" }),
    delete: () => request({ kind: "delete" }),
    async suspend() {
      await request({ kind: "suspend" });
      model.suspended = true;
    },
    async resume() {
      await request({ kind: "resume" });
      model.suspended = false;
    },
    async rollback() {
      const expected = model.expectedRestore(deploys);
      const last = model.writes.findLast(({ terms }) => terms.kind !== "correct");
      const isRepeat =
        unfinishedIn(lane).some(({ terms }) => terms.kind === "rollback") ||
        (last?.terms.kind === "rollback" && deploys.get(last.id).state === "succeeded");
      const accepted = await request({ kind: "rollback" });
      if (!accepted) return;
      model.suspended = true;
      expect([isRepeat, accepted.revision]).toEqual([false, expected]);
    },
    async cancel(pick) {
      const open = unfinishedIn(lane);
      if (open.length > 0) await client.cancel(open[pick % open.length].id);
    },
    // Any job may arrive at any time, a stale one too.
    async work(pick) {
      const open = unfinishedIn(lane);
      if (open.length > 0) await site.work(pick < 10 ? lane.active : open[pick % open.length].id);
    },
    async drain() {
      for (let rounds = 0; lane.active; rounds++) {
        expect(rounds).toBeLessThan(4 * script.length);
        await steps.finish();
      }
    },
    async release(pick) {
      steps.commit(pick % 3);
      await steps.resuming();
      await look();
      await steps.drain();
    },
    /** Takes the active deploy as far as its first wait, or to its end. */
    async finish() {
      const id = lane.active;
      do {
        if (id) await site.work(id);
        await look();
      } while (id && lane.active === id && deploys.get(id).state === "running");
    },
  };

  try {
    for (const [action, pick] of script) {
      // Requests are ordered by Redis's clock, which counts milliseconds.
      await sleep(2);
      await steps[action](pick);
      await look();
    }
    await steps.drain();
    expect([...deploys.values()].filter(({ state }) => !isFinal(state))).toEqual([]);
  } finally {
    await site.close();
  }
}

test.each(["manual", "onFailure"])(
  "any sequence of requests keeps the lane's rules, with rollback: %s",
  async (rollback) => {
    const reached = new Set();
    await fc.assert(
      fc.asyncProperty(scriptsOf(weights, 80), (script) => play(script, rollback, reached)),
      optionsFor(15),
    );
    const ends = [
      "deploy superseded",
      "deploy cancelled",
      "rollback succeeded",
      "correct succeeded",
      "delete succeeded",
    ];
    const others = ["refused by suspension", "refused by rolled-back", "resumed by a deploy"];
    expect([...reached]).toEqual(expect.arrayContaining([...ends, ...others]));
  },
);

test("any sequence of requests, answers, freezes and crashes writes nothing past a gate, and comes to an end", async () => {
  const reached = new Set();
  await fc.assert(
    fc.asyncProperty(
      scriptsOf(safeguardWeights, 40),
      fc.constantFrom("stop", "rollback"),
      (script, onFailure) => playSafeguards(script, onFailure, reached),
    ),
    optionsFor(6),
  );
  const holds = ["approval", "freeze", "rollout"].map((on) => `held for ${on}`);
  const ends = ["succeeded", "halted", "superseded"].map((state) => `rollout ${state}`);
  const others = ["refused by order", "written to d", "died before telling the members"];
  expect([...reached]).toEqual(expect.arrayContaining([...holds, ...ends, ...others]));
});

test.each([
  ["approval", approval, [["release"]]],
  ["rollout", rollout, [["deployAll"], ["drain"]]],
  ["order", order, [["deployOne", 3], ["drain"]]],
  ["freeze", freeze, [["freeze"], ["release"]]],
  ["suspension", suspension, [["suspend"], ["release"]]],
])("that model fails without the gate %s", async (name, gate, script) => {
  const absence = vi.spyOn(gate, "ask").mockReturnValue(undefined);
  onTestFinished(() => absence.mockRestore());
  await expect(playSafeguards(script, "stop")).rejects.toThrow(`past the gate ${name}`);
});
