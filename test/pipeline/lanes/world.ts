import { pino } from "pino";
import { isFinal } from "../../../src/model/deploy.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { Automatic } from "../../../src/pipeline/requests/automatic.ts";
import { Runner } from "../../../src/pipeline/worker/runner.ts";
import { sandbox } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";

export const keep = 4;

/**
 * One app with real requests, gates, rollouts, runners and Redis. The stages are stand-ins that act out what each version
 * is called, on clusters of two waves, and they run only when the test says so. `keys` are more of the app's config.
 */
export async function world(rollback, keys = {}, otherApps = {}) {
  const source = { git: "https://git.example.com/shop" };
  const common = { source, cluster: "sandbox", namespace: "shop", rollback };
  const apps = Object.entries({ shop: keys, ...otherApps }).map(([name, own]) => [
    name,
    { ...common, ...own },
  ]);
  const { pipeline, client, config } = await testPipeline({
    stages: [],
    config: {
      clusters: { other: { kubeconfig: sandbox().kubeconfig } },
      history: { keep },
      pools: { resolve: { backoff: "2s" } },
      apps: Object.fromEntries(apps),
    },
  });
  const { backend } = pipeline;
  const { blobs, keyspace } = backend.store;
  const targets = config.apps.get("shop").map(({ target }) => target);
  const clusters = Object.fromEntries(
    [...config.apps.values()]
      .flat()
      .map(({ app, target }) => [`${app}/${target}`, { first: undefined, second: undefined }]),
  );
  const turns = [];
  const nudge = backend.rollouts.nudge.bind(backend.rollouts);
  backend.rollouts.nudge = async (app) => {
    turns.push(nudge(app));
    await turns.at(-1);
  };
  /** The runner would take what `onAdmission` throws for a fault of the stage, and try again. */
  const objections = [];
  const self = {
    ...{ pipeline, client, backend, config, targets },
    /** Such as `3 slow`. What follows a `#` sets a commit apart without changing the app. */
    head: "0 good",
    cluster: clusters[`shop/${targets[0]}`],
    clusterOf: (target, app = "shop") => clusters[`${app}/${target}`],
    /** Each time that a deploy began to write. */
    onAdmission: (_record) => {},
    /** May throw, to fail a stage. */
    beforeStage: (_stage, _record) => {},
    close: () => pipeline.close({ graceMs: 0 }),
    lane: (target = targets[0]) => backend.lanes.read(`shop/${target}`),
    /** Gives the deploy to the first target. */
    push: async ({ app = "shop", updates = undefined } = {}) => {
      const requests = config.apps.get(app).map((spec) => ({ spec, updates }));
      const [{ id }] = await new Automatic(backend, config).deploy(requests, { kind: "webhook", by: "git" });
      return client.get(id);
    },
    /** Waits for the turns that rollouts are taking. It begins none, which would hide a lost wake-up. */
    async rest() {
      while (turns.length > 0) await turns.shift();
    },
    /** The deploys that a worker could claim, of any kind. */
    async runnable() {
      await self.rest();
      const ids = await keyspace.redis.zrange(keyspace.key("unfinished"), "0", "-1");
      const started = await Promise.all(
        ids.map((id) => keyspace.redis.hget(keyspace.key("deploy", id), "startedAt")),
      );
      return ids.filter((_, at) => started[at]);
    },
    /** Runs a stage of the deploy, as a worker that is handed its job would. */
    async work(id) {
      const { stage, state } = await backend.records.get(id);
      if (!isFinal(state))
        await new Runner(parts, stage, perform(stage)).run(id, new AbortController().signal);
      await self.rest();
      if (objections.length > 0) throw objections[0];
    },
  };

  const done = (fields = {}, keeps = []) => ({ kind: "done", cached: false, fields, keeps, uses: [] });
  const contentOf = ({ revision }) => revision.split("#")[0];
  const stages = {
    async fetch({ record }, context) {
      const [{ name }] = context.spec.installs;
      const revision = record.revisions[name] ?? self.head;
      const inputs = { files: revision, values: "" };
      return done({ revision, revisions: { [name]: revision }, resolvedAt: context.now(), inputs });
    },
    async render({ record }) {
      if (contentOf(record).endsWith("unrenderable")) throw new PermanentError("It does not render.");
      return done();
    },
    async resolve({ record }) {
      const resolve = await blobs.putJson({ namespace: "shop", objects: [], images: [], overrides: [] });
      return done({ resolve, content: contentOf(record) }, [resolve]);
    },
    async apply({ record, checkpoint }, context) {
      const { content, terms, lane } = record;
      const cluster = clusters[lane];
      if (terms.kind === "observe")
        context.report({
          observation: { health: { state: cluster.first?.endsWith("sick") ? "degraded" : "healthy" } },
        });
      if (!context.deploy.kind.writes) return done();
      if (!checkpoint) {
        if (content?.endsWith("invalid")) throw new PermanentError("The dry run refuses it.");
        const isSame = cluster.first === content && cluster.second === content;
        const objects = [
          { apiVersion: "v1", kind: "A", name: "a", action: isSame ? "unchanged" : "updated" },
        ];
        await context.askBeforePlanning(async () => ({ objects, hooks: [], diffs: [] }));
        await context.beginWriting({ takes: true });
        try {
          self.onAdmission(record);
        } catch (error) {
          objections.push(error);
        }
        if (content?.endsWith("hooked")) throw new PermanentError("Its first hook has failed.");
        context.report({ objects });
        cluster.first = content;
        if (!isSame && !content?.endsWith("good"))
          return { kind: "wait", on: "readiness", reason: "a", checkpoint: {}, until: 0 };
      }
      // One that is `picky` runs only at the first target.
      if (content?.endsWith("crashing") || (content?.endsWith("picky") && cluster !== self.cluster))
        throw new PermanentError("It is not ready.");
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
