import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { Forges } from "../../../src/forges/forges.ts";
import { StatusReporter } from "../../../src/forges/statuses/reporter.ts";
import type { Pipeline } from "../../../src/pipeline/pipeline.ts";
import { Automatic } from "../../../src/pipeline/requests/automatic.ts";
import { settings } from "../../pipeline/objects.ts";
import { eventually, gitRepository, uniqueName } from "../../support/index.ts";
import { type PipelineSetup, testPipeline } from "../../support/pipeline.ts";
import { Answer, type Call, standIn } from "../stand-in.ts";

export const value = (app: string, text: string) => ({
  [`${app}/settings.yaml`]: JSON.stringify(settings(text)),
});

/** The apps `shop` and `till` in one repository, whose files come from a mirror and whose forge is a stand-in for GitHub. */
export async function monorepo(shopKeys: object = {}, setup: PipelineSetup = {}) {
  const repository = await gitRepository({ ...value("shop", "1"), ...value("till", "1") });
  const statuses: Record<
    string,
    Record<string, { state: string; description: string; target_url?: string }>
  > = {};
  const accept = ({ route, body }: Call) => {
    const commit = route.split("/").at(-1) ?? "";
    statuses[commit] = { ...statuses[commit], [body.context]: body };
    return new Answer(201, { id: 1 });
  };
  const forge = { answer: accept as (call: Call) => unknown, accept };
  const api = await standIn({ "POST /api/v3/repos/acme/mono/statuses/*": (call) => forge.answer(call) });
  const url = `${api.url}/acme/mono`;
  const stem = uniqueName("mono");
  const app = (name: string, keys: object) => {
    const { targets = { a: {} }, ...rest }: { targets?: object } = keys;
    const own = Object.entries(targets).map(([target, more]) => [
      target,
      { namespace: `${stem}-${name}-${target}`, ...more },
    ]);
    return {
      source: { git: url, path: name },
      cluster: "sandbox",
      targets: Object.fromEntries(own),
      ...rest,
    };
  };
  const config = {
    server: { publicUrl: "https://towline.test" },
    mirrors: { [url]: repository.url },
    repositories: { [url]: { password: "the-token", forge: "github" } },
    apps: { shop: app("shop", shopKeys), till: app("till", {}) },
  };
  const rig = await testPipeline({ ...setup, config });
  const { pipeline } = rig;

  /** Commits, and does what a webhook does. Gives the commit, and the deploys by lane. */
  async function push(files: Record<string, string | null>, apps = ["shop", "till"]) {
    const commit = await repository.commit(files);
    const requests = apps.flatMap((name) => pipeline.config.apps.get(name) ?? []).map((spec) => ({ spec }));
    const queued = await new Automatic(pipeline.backend, pipeline.config).deploy(requests, {
      kind: "webhook",
      by: "github",
    });
    const ids = Object.fromEntries(queued.map(({ id, spec }) => [`${spec.app}/${spec.target}`, id]));
    return { commit, ids, ended: () => Promise.all(queued.map(({ id }) => rig.until(id))) };
  }

  /** By lane. */
  const shown = (commit: string) =>
    Object.fromEntries(
      Object.entries(statuses[commit] ?? {}).map(([context, { state, description }]) => [
        context.replace("towline/", ""),
        `${state}: ${description}`,
      ]),
    );

  async function startReporter(on: Pipeline = pipeline) {
    const forges = new Forges(() => on.config, on.backend.store.leases);
    const logger = pino({ level: "debug" }, { write: (line) => void rig.logLines.push(line) });
    const reporter = new StatusReporter({ pipeline: on, patient: await on.connectForWork(), forges, logger });
    onTestFinished(() => forges.close().then(() => reporter.close()));
    return reporter;
  }

  return {
    ...{ ...rig, api, forge, statuses, repository, push, shown, startReporter },
    shows: (commit: string, expected: object) =>
      eventually(() => expect(shown(commit)).toEqual(expected), 90_000),
    another: async () => (await testPipeline({ prefix: rig.prefix, stages: [], config })).pipeline,
  };
}
