import { onTestFinished } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { createBackend } from "../../../src/pipeline/backend.ts";
import { admit } from "../../../src/pipeline/lanes/transitions/steps.ts";
import { testRedis, uniqueName } from "../../support/index.ts";

export const waits = (on, more = {}) => ({ kind: "wait", hold: { on, reason: on, ...more }, delayMs: 0 });

export const ends = (state, message = "It broke.") => ({
  kind: "end",
  ending: { state, error: { stage: "apply", message }, overrides: [] },
});

export const push = { trigger: "webhook", sources: "newest" };

/** The lane shop/a, with the worker's part played by hand, for orders of events that real workers meet by chance. */
export function handPlayedLane({ keep = 20 } = {}) {
  const config = parseConfig({ redis: { prefix: uniqueName() } }, "/");
  const backend = createBackend(testRedis(), testRedis(), () => config, "shared");
  onTestFinished(() => backend.queues.close());
  const { lanes, records, store } = backend;

  const entry = (spec, { kind = "deploy", trigger = "cli", sources = undefined, ...more } = {}) => ({
    id: uniqueName("d"),
    terms: {
      kind,
      app: "shop",
      target: "a",
      cluster: "a",
      trigger: { kind: trigger, by: "test" },
      options: {},
    },
    fields: { spec, sources, stage: "apply" },
    blobs: [spec],
    ...more,
  });
  const submit = async (more = {}) =>
    (await lanes.submit([entry(await store.blobs.putJson(uniqueName()), more)], keep))[0];
  const claim = (id) => lanes.claim(id, "apply");
  const commit = (held, step, fields = {}) => lanes.commit(held, step, { fields });
  const beginWriting = async (id) => {
    const held = await claim(id);
    await lanes.transact(held, (change) => admit(change, id));
    return held;
  };
  const finish = async (id, state = "succeeded", fields = {}) =>
    commit(await beginWriting(id), ends(state), { content: id, effect: "changed", ...fields });
  const state = async (id) => (await records.get(id)).state;
  const history = async () => {
    const ids = [];
    for await (const { id } of records.history(["shop/a"])) ids.push(id);
    return ids;
  };
  return { ...backend, backend, entry, submit, claim, commit, beginWriting, finish, state, history };
}
