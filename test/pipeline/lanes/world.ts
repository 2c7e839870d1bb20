import { pino } from "pino";
import { isFinal } from "../../../src/model/deploy.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { Automatic } from "../../../src/pipeline/requests/automatic.ts";
import { Runner } from "../../../src/pipeline/worker/runner.ts";
import { testPipeline } from "../../support/pipeline.ts";

export const keep = 4;

/**
 * One app with real requests, gates, runners and Redis. The stages are stand-ins that act out what each version
 * is called, on a cluster of two waves, and they run only when the test says so.
 */
export async function world(rollback) {
  const app = {
    source: { git: "https://git.example.com/shop" },
    cluster: "sandbox",
    namespace: "shop",
    rollback,
  };
  const { pipeline, client, config } = await testPipeline({
    stages: [],
    config: { history: { keep }, pools: { resolve: { backoff: "2s" } }, apps: { shop: app } },
  });
  const { backend } = pipeline;
  const { blobs } = backend.store;
  const self = {
    client,
    backend,
    /** Such as `3 slow`. */
    head: "0 good",
    cluster: { first: undefined, second: undefined },
    /** Each time that a deploy began to write. */
    onAdmission: (_record) => {},
    /** May throw, to fail a stage. */
    beforeStage: (_stage, _record) => {},
    close: () => pipeline.close({ graceMs: 0 }),
    lane: () => backend.lanes.read("shop/sandbox"),
    push: async () => {
      const requests = config.apps.get("shop").map((spec) => ({ spec }));
      const [{ id }] = await new Automatic(backend, config).deploy(requests, { kind: "webhook", by: "git" });
      return client.get(id);
    },
    /** Runs a stage of the deploy, as a worker that is handed its job would. */
    async work(id) {
      const { stage, state } = await backend.records.get(id);
      if (!isFinal(state))
        await new Runner(parts, stage, perform(stage)).run(id, new AbortController().signal);
    },
  };

  const done = (fields = {}, keeps = []) => ({ kind: "done", cached: false, fields, keeps, uses: [] });
  const stages = {
    fetch: async (_, context) =>
      done({ revision: self.head, resolvedAt: context.now(), inputs: { files: self.head, values: "" } }),
    async render({ record }) {
      if (record.revision.endsWith("unrenderable")) throw new PermanentError("It does not render.");
      return done();
    },
    async resolve({ record }) {
      const resolve = await blobs.putJson({ namespace: "shop", objects: [], images: [], overrides: [] });
      return done({ resolve, content: record.revision }, [resolve]);
    },
    async apply({ record, checkpoint }, context) {
      if (!context.deploy.kind.writes) return done();
      const { content } = record;
      const { cluster } = self;
      if (!checkpoint) {
        if (content?.endsWith("invalid")) throw new PermanentError("The dry run refuses it.");
        await context.beginWriting({ takes: true });
        self.onAdmission(record);
        const isSame = cluster.first === content && cluster.second === content;
        context.report({
          objects: [{ apiVersion: "v1", kind: "A", name: "a", action: isSame ? "unchanged" : "updated" }],
        });
        cluster.first = content;
        if (!isSame && !content?.endsWith("good"))
          return { kind: "wait", on: "readiness", reason: "a", checkpoint: {}, until: 0 };
      }
      if (content?.endsWith("crashing")) throw new PermanentError("It is not ready.");
      cluster.second = content;
      await context.lane.resumeIfAsked();
      return done();
    },
  };
  const perform = (stage) => async (claim, context) => {
    await self.beforeStage(stage, claim.record);
    return stages[stage](claim, context);
  };
  const parts = { ...backend, logger: pino({ enabled: false }), config: () => config, sweepWithin: () => {} };
  return self;
}
