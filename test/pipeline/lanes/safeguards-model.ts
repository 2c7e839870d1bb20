import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { ForbiddenError, UsageError } from "../../../src/model/errors.ts";
import { unfinishedIn } from "../../../src/pipeline/lanes/lane.ts";
import { isAutomatic } from "../../../src/pipeline/lanes/record.ts";
import { sweep } from "../../../src/pipeline/worker/sweeper.ts";
import { world } from "./world.ts";

export const weights = {
  ...{ commit: 2, unrelated: 1, push: 2, release: 5, deployAll: 2, deployOne: 3, override: 1, retry: 2 },
  ...{ approve: 5, reject: 1, freeze: 2, unfreeze: 2, suspend: 1, resume: 2, rollback: 1 },
  ...{ cancel: 1, cancelRollout: 1, crash: 1, work: 4, finish: 4, drain: 6 },
};
const versions = [
  "good",
  "good",
  "slow",
  "good",
  "picky",
  "sick",
  "good",
  "crashing",
  "hooked",
  "unrenderable",
  "invalid",
];

const soakMs = 30;
/** By target: those of the steps before its own. */
const earlier = { a: [], b: ["a"], c: ["a"], d: ["a", "b", "c"] };
const targets = Object.keys(earlier);
const appWith = (onFailure) => ({
  targets: Object.fromEntries(targets.map((target) => [target, { namespace: target }])),
  rollout: {
    onFailure,
    steps: [
      { targets: ["a"], soak: `${soakMs}ms` },
      { targets: ["b", "c"], maxParallel: 1, approval: {} },
      { targets: ["d"] },
    ],
  },
});

/** What the design allows at one target, kept apart from the code under test. */
class Target {
  /** The id of its freeze. */
  freeze = undefined;
  suspended = false;
  /** Each `{content, by}`, until other content is written. */
  approvals = [];
  /** By content: when it first succeeded here. */
  successes = new Map();
  writer = undefined;
}

/** Plays requests, answers, freezes and crashes through an app with three steps. No write may pass a gate, and all must end. */
export async function playSafeguards(script, onFailure, reached = new Set()) {
  const site = await world("manual", appWith(onFailure));
  const { client, backend, pipeline } = site;
  const model = Object.fromEntries(targets.map((target) => [target, new Target()]));
  let unfinished = [];

  site.onAdmission = (record) => {
    const { content, terms, id } = record;
    const [own, { first, second }] = [model[terms.target], site.clusterOf(terms.target)];
    const { approvals } = own;
    own.approvals = approvals.filter((one) => one.content === content);
    own.writer = { id, rollout: terms.rollout, isChange: first !== content || second !== content };
    if (terms.kind !== "deploy") return;
    const past = (gate) => `${content} was written to ${terms.target} past the gate ${gate}`;
    expect(own.suspended, past("suspension")).toBe(false);
    if (terms.options.override) return void reached.add("overridden");
    expect(own.freeze, past("freeze")).toBeUndefined();
    if (!own.writer.isChange) return;
    const orderGate = terms.rollout ? "rollout" : "order";
    for (const target of earlier[terms.target]) {
      const passedAt = (model[target].successes.get(content) ?? Infinity) + (target === "a" ? soakMs : 0);
      expect(passedAt <= Date.now() && !content.endsWith("sick"), past(orderGate)).toBe(true);
    }
    const neighbour = model[{ b: "c", c: "b" }[terms.target]];
    if (!neighbour) return void reached.add(`written to ${terms.target}`);
    const approvers = own.approvals.filter(({ by }) => isAutomatic(record) || by !== terms.trigger.by);
    expect(approvers, past("approval")).not.toEqual([]);
    const { writer } = neighbour;
    const isBeside = writer?.isChange && writer.rollout && unfinished.some((one) => one.id === writer.id);
    expect(!!isBeside && writer.rollout === terms.rollout, past("rollout, beyond maxParallel")).toBe(false);
  };

  async function look() {
    await site.rest();
    const lanes = await backend.lanes.readAll(
      targets.map((target) => `shop/${target}`),
      { withHistory: true },
    );
    for (const { state, content, terms, finishedAt, refused, hold } of lanes.flatMap(({ deploys }) => [
      ...deploys.values(),
    ])) {
      const { successes } = model[terms.target];
      if (state === "succeeded" && !successes.has(content)) successes.set(content, finishedAt);
      if (refused) reached.add(`refused by ${refused.gate}`);
      if (hold) reached.add(`held for ${hold.on}`);
      if (terms.trigger.kind === "failure") reached.add("restored");
    }
    unfinished = lanes.flatMap(unfinishedIn);
  }

  /** A request may be turned down, and the process that takes it may die. */
  const ask = (request) =>
    request.catch(
      (error) => void expect(error instanceof UsageError || error === death, error.stack).toBe(true),
    );
  const submit = (request) => ask(client.submit({ app: "shop", ...request }));
  const among = (items, pick) => items[pick % items.length];
  const waitingFor = (on) => unfinished.filter(({ hold }) => hold?.on === on);

  async function answer(deploy, decision, by) {
    if (!deploy) return;
    const { id, content, terms } = deploy;
    const answering = pipeline.client({ kind: "cli", by }).answer(id, decision, { reason: "Why not." });
    if (by === terms.trigger.by) return expect(answering).rejects.toThrow(ForbiddenError);
    if (!(await ask(answering)) || decision === "reject") return;
    for (const target of terms.rollout ? ["b", "c"] : [terms.target])
      model[target].approvals.push({ content, by });
  }

  const death = new Error("The process has died.");
  let diesAfterStoring = false;
  const { storage } = backend.rollouts;
  const write = storage.write.bind(storage);
  storage.write = async (stored, news) => {
    const [before, isStored] = [stored.version, await write(stored, news)];
    // Only a turn drops anything. A death as a rollout is opened would take a minute to pass.
    if (!diesAfterStoring || stored.version === before || !news?.dropped) return isStored;
    diesAfterStoring = false;
    reached.add("died before telling the members");
    throw death;
  };

  /** Lets time pass until the rollouts are due, as far as that is needed. False if they wait only for news. */
  async function passTime() {
    const { keyspace } = backend.store;
    const due = Number((await keyspace.redis.zscore(keyspace.key("rollouts-due"), "shop")) ?? Number.NaN);
    if (!Number.isFinite(due)) return false;
    await sleep(Math.max(0, Math.min(due - Date.now(), soakMs)));
    await keyspace.redis.zadd(keyspace.key("rollouts-due"), "XX", 0, "shop");
    await sweep(backend, 3_600_000);
    return true;
  }

  let commits = 0;
  const steps = {
    commit: (pick) => {
      site.head = `${++commits} ${among(versions, pick)}`;
    },
    unrelated: () => {
      site.head = `${site.head.split("#")[0]}#${++commits}`;
      return site.push();
    },
    push: () => site.push(),
    async release(pick) {
      steps.commit(pick);
      await site.push();
      await steps.drain();
    },
    deployAll: () => submit({}),
    deployOne: (pick) => submit({ target: among(targets, pick), ...(pick % 3 === 2 && { promote: "a" }) }),
    override: (pick) => submit({ target: among(targets, pick), override: "An outage." }),
    async retry(pick) {
      const stopped = (await client.rollouts({ app: "shop", limit: 2 })).filter(
        ({ state }) => state !== "succeeded",
      );
      if (stopped.length > 0 && (await ask(client.retryRollout(among(stopped, pick).id))))
        reached.add("retried");
    },
    approve: (pick) =>
      answer(among(waitingFor("approval"), pick), "approve", pick % 5 === 4 ? "test" : "other"),
    reject: (pick) => answer(among(waitingFor("approval"), pick), "reject", "other"),
    async freeze(pick) {
      const [target, until] = [among(targets, pick), "2999-01-01T00:00:00Z"];
      model[target].freeze ??= (await client.freeze({ target, until, reason: "A launch." })).id;
    },
    async unfreeze() {
      for (const own of Object.values(model).filter(({ freeze }) => freeze)) {
        await client.unfreeze(own.freeze);
        own.freeze = undefined;
      }
    },
    async suspend(pick) {
      await submit({ target: among(targets, pick), kind: "suspend" });
      among(Object.values(model), pick).suspended = true;
    },
    async resume() {
      for (const target of targets.filter((one) => model[one].suspended)) {
        await submit({ target, kind: "resume" });
        model[target].suspended = false;
      }
    },
    async rollback(pick) {
      const [deploy] = (await submit({ target: among(targets, pick), kind: "rollback" })) ?? [];
      if (deploy && !deploy.refused) model[deploy.target].suspended = true;
    },
    cancel: (pick) => unfinished.length > 0 && ask(client.cancel(among(unfinished, pick).id)),
    async cancelRollout(pick) {
      const running = (await client.rollouts({ app: "shop", limit: 3 })).filter(
        ({ state }) => state === "running",
      );
      if (running.length > 0) await ask(client.cancelRollout(among(running, pick).id));
    },
    crash: () => {
      diesAfterStoring = true;
    },
    // Any job may arrive at any time, one for a deploy that is held too.
    work: (pick) => unfinished.length > 0 && site.work(among(unfinished, pick).id),
    /** Takes one deploy as far as its first wait, or to its end. */
    async finish(pick) {
      const id = among(await site.runnable(), pick);
      while (id && (await site.runnable()).includes(id)) {
        await site.work(id);
        await look();
        if (waitingFor("readiness").some((one) => one.id === id)) return;
      }
    },
    /** Until only people, or the end of a freeze, could move anything. */
    async drain() {
      for (let rounds = 0; ; rounds++) {
        expect(rounds, "It never comes to rest.").toBeLessThan(20 * script.length + 100);
        const ids = await site.runnable();
        if (ids.length === 0 && !(await passTime())) return look();
        for (const id of ids) {
          await site.work(id);
          await look();
        }
      }
    },
  };

  async function conclude() {
    await steps.unfreeze();
    await steps.resume();
    await steps.drain();
    for (let rounds = 0; waitingFor("approval").length > 0; rounds++) {
      expect(rounds, "It keeps asking for approval.").toBeLessThan(2 * script.length + 5);
      await steps.approve(0);
      await steps.drain();
    }
    expect(unfinished.map(({ lane, waitingFor }) => `${lane} waits for ${waitingFor}`)).toEqual([]);
    expect((await storage.read("shop")).rollouts).toEqual([]);
  }

  try {
    for (const [action, pick = 0] of script) {
      // Requests are ordered by Redis's clock, which counts milliseconds.
      await sleep(2);
      await steps[action](pick);
      await look();
    }
    await conclude();
    for (const { state } of await client.rollouts({ app: "shop" })) reached.add(`rollout ${state}`);
    // Whatever has happened, a good commit gets through.
    await steps.release(0);
    await conclude();
    expect(targets.map((target) => site.clusterOf(target).second)).toEqual(targets.map(() => site.head));
  } finally {
    await site.close();
  }
}
