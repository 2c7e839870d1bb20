import type { z } from "zod";
import { MissingBlobError, PermanentError } from "../../model/errors.ts";
import { identityKey } from "../../model/identity.ts";
import { stringifyJson } from "../../model/json.ts";
import type { StageName } from "../../model/kinds.ts";
import type { BlobId, KubeObject } from "../../model/object.ts";
import { Snapshots } from "../../model/snapshots.ts";
import { skipsDecryption } from "../../model/spec/decrypt.ts";
import { FetchedMerge, RenderedMerge } from "../../stages/merge-outputs.ts";
import { chartRevisionName, Fetched, fileSetsOf, Rendered, Resolved } from "../../stages/outputs.ts";
import { done, type Services, type Stage, type StageContext, type Wait } from "../../stages/stage.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { Claim } from "../lanes/lanes.ts";
import type { DeployRecord, Fields } from "../lanes/record.ts";
import { placeholderRepositories } from "./placeholders.ts";

/** What a finished stage leaves on its deploy. */
export interface Handover {
  fields: Fields;
  /** Blobs that stay while the deploy is in the history. */
  keeps: BlobId[];
  /** Blobs that stay until it is final, and then become cache. */
  uses: BlobId[];
  /** From render: the repositories that placeholders name. */
  placeholders?: string[];
}

export type Finished = Handover & { kind: "done"; cached: boolean };

/** A stage together with the loading of its input and the storing of its output. */
export type BoundStage = (claim: Claim, context: StageContext) => Promise<Finished | Wait<unknown>>;

/** A process loads only the stages that it runs. */
export const stageTable: Record<StageName, (services: Services) => Promise<BoundStage>> = {
  fetch: async (services) => {
    const { fetchStage } = await import("../../stages/fetch/fetch.ts");
    const { mergeFetcher } = await import("../../stages/fetch/merge/fetch-merge.ts");
    const fetchMerge = mergeFetcher(services);
    const loadSnapshots = async ({ snapshots }: DeployRecord): Promise<Snapshots> =>
      snapshots ? services.blobs.getJson(snapshots, Snapshots) : {};
    return unlessMerge(
      bind(fetchStage(services), loadSnapshots, (output, record, context) =>
        storeFetched(services.blobs, output, record, context),
      ),
      bind(
        async (snapshots: Snapshots, context) => done(await fetchMerge(snapshots, context)),
        loadSnapshots,
        (output) => storeFetchedMerge(services.blobs, output),
      ),
    );
  },
  render: async (services) => {
    const { renderStage } = await import("../../stages/render/render.ts");
    const { renderMerge } = await import("../../stages/render/render-merge.ts");
    const render = renderStage(services);
    return unlessMerge(
      bind(
        render,
        (record) => load(services.blobs, record.fetch, Fetched),
        (output) => storeRendered(services.blobs, output),
      ),
      bind(
        async (input: FetchedMerge, context) => done(await renderMerge(render, input, context)),
        (record) => load(services.blobs, record.fetch, FetchedMerge),
        (output) => storeRenderedMerge(services.blobs, output),
      ),
    );
  },
  resolve: async (services) => {
    const { resolveStage } = await import("../../stages/resolve/resolve.ts");
    return bind(
      resolveStage(services),
      (record) => load(services.blobs, record.render, Rendered),
      (output, record) => storeResolved(services.blobs, output, record),
    );
  },
  apply: async (services) => {
    const { applyStage } = await import("../../stages/apply/apply.ts");
    const { compareMerge } = await import("../../stages/apply/merge/compare.ts");
    return unlessMerge(
      bind(
        applyStage(services),
        async ({ resolve }) => resolve && services.blobs.getJson(resolve, Resolved),
        async () => ({ fields: {}, keeps: [], uses: [] }),
      ),
      bind(
        async (input: RenderedMerge, context) => done(await compareMerge(input, services.blobs, context)),
        (record) => load(services.blobs, record.render, RenderedMerge),
        async (output) => {
          const comparison = await services.blobs.putJson(output);
          return { fields: { comparison }, keeps: [comparison], uses: [] };
        },
      ),
    );
  },
};

/** A merge diff carries two sides through each stage. */
function unlessMerge(usual: BoundStage, ofMerge: BoundStage): BoundStage {
  return (claim, context) => (context.deploy.kind.purpose === "merge" ? ofMerge : usual)(claim, context);
}

function bind<Input, Output>(
  stage: Stage<Input, Output>,
  loadInput: (record: DeployRecord) => Promise<Input>,
  storeOutput: (output: Output, record: DeployRecord, context: StageContext) => Promise<Handover>,
): BoundStage {
  return async ({ record, checkpoint }, context) => {
    refuseUndecrypted(context);
    const result = await stage(await loadInput(record), context, checkpoint);
    if (result.kind === "wait") return result;
    return { kind: "done", cached: result.cached, ...(await storeOutput(result.output, record, context)) };
  };
}

/** Such a render lacks the app's Secrets: applied, it would prune them. */
function refuseUndecrypted({ spec, deploy }: StageContext): void {
  const goesOn = deploy.kind.stages.some((stage) => stage === "resolve" || stage === "apply");
  if (!goesOn || !skipsDecryption(spec.decrypt)) return;
  throw new PermanentError(
    "A spec that skips decryption is only for finding apps, since it lacks what is encrypted. Name a key in its decrypt.",
  );
}

function load<T>(blobs: Blobs, id: BlobId | undefined, schema: z.ZodType<T>): Promise<T> {
  if (id) return blobs.getJson(id, schema);
  throw new MissingBlobError("The output of an earlier stage is not in Redis.");
}

async function storeFetched(
  blobs: Blobs,
  fetched: Fetched,
  record: DeployRecord,
  { spec, deploy }: StageContext,
): Promise<Handover> {
  const { revision, installs, cluster } = fetched;
  // To fetch the same revisions again is not to look them up again, and makes them no newer.
  const isRepeat = Object.keys(record.revisions).length > 0;
  const resolvedAt = (isRepeat ? record.resolvedAt : undefined) ?? fetched.resolvedAt;
  const fetch = await blobs.putJson(fetched);
  const revisions = Object.fromEntries(installs.map(({ name, revision }) => [name, revision]));
  for (const { name, chart } of installs) if (chart) revisions[chartRevisionName(name)] = chart;
  const files = installs.map(({ name, namespace, path, files, chartSummary, postRender, metadata }) => [
    ...[name, namespace, path],
    chartSummary?.digests.templates ?? files,
    ...(postRender || metadata ? [postRender, metadata] : []),
  ]);
  const values = installs.map((one) => [
    one.recipe,
    one.valuesRead,
    one.chartSummary?.digests.values,
    ...(one.substitution ? [one.substitution] : []),
  ]);
  const inputs = {
    files: shortDigest(blobs, [files, spec.labels, deploy.options.labels]),
    values: shortDigest(blobs, values),
  };
  const charts = installs.flatMap(({ name: install, chartSummary: chart }) =>
    chart ? [{ install, name: chart.name, version: chart.version }] : [],
  );
  return {
    fields: {
      fetch,
      revision,
      revisions,
      resolvedAt,
      inputs,
      charts: charts.length > 0 ? charts : undefined,
    },
    keeps: [fetch],
    uses: [...installs.flatMap(fileSetsOf), ...(cluster ? [cluster] : [])],
  };
}

async function storeRendered(blobs: Blobs, rendered: Rendered): Promise<Handover> {
  const render = await blobs.putJson(rendered);
  return {
    fields: { render },
    keeps: [],
    uses: [render, ...packsOf(rendered.objects)],
    placeholders: placeholderRepositories(rendered.objects),
  };
}

async function storeFetchedMerge(blobs: Blobs, output: FetchedMerge): Promise<Handover> {
  const fetch = await blobs.putJson(output);
  const sides = "settled" in output ? [] : [output.base ?? [], output.merged].flat();
  const used = sides.flatMap(({ installs, cluster }) =>
    [...installs.flatMap(fileSetsOf), cluster ?? []].flat(),
  );
  return { fields: { fetch }, keeps: [], uses: [...new Set([fetch, ...used])] };
}

async function storeRenderedMerge(blobs: Blobs, output: RenderedMerge): Promise<Handover> {
  const render = await blobs.putJson(output);
  const sides = "settled" in output ? [] : [output.base ?? [], output.merged].flat();
  const objects = sides.flatMap(({ objects, again = [] }) => [...objects, ...again]);
  return { fields: { render }, keeps: [], uses: [render, ...packsOf(objects)] };
}

export async function storeResolved(
  blobs: Blobs,
  resolved: Resolved,
  record: Pick<DeployRecord, "inputs">,
): Promise<Handover> {
  const { objects, images, overrides } = resolved;
  const resolve = await blobs.putJson(resolved);
  const namespaces = [...new Set(objects.map(({ identity }) => identity.namespace))].filter(Boolean).sort();
  const content = contentOf(blobs, objects);
  const results = new Set(images.map(({ resultImage }) => resultImage));
  const inputs = record.inputs && { ...record.inputs, images: shortDigest(blobs, [...results].sort()) };
  return {
    fields: { resolve, content, inputs, namespaces, images, overrides },
    keeps: [resolve, ...packsOf(objects)],
    uses: [],
  };
}

export function contentOf(
  { sealer }: Blobs,
  objects: readonly Pick<KubeObject, "identity" | "digest">[],
): string {
  const contents = objects.map(({ identity, digest }) => `${identityKey(identity)} ${digest}`).sort();
  return sealer.digest(contents.join("\n")).slice(0, 32);
}

function shortDigest({ sealer }: Blobs, parts: unknown): string {
  return sealer.digest(stringifyJson(parts)).slice(0, 16);
}

export function packsOf(objects: readonly KubeObject[]): BlobId[] {
  return [...new Set(objects.map(({ body }) => body))];
}
