import { isFinal, type Trigger } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { fetches } from "../../model/kinds.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../backend.ts";
import { headOf, type Lane } from "../lanes/lane.ts";
import { type DeployHead, type DeployRecord, type Fields, kindOf, newDeployId } from "../lanes/record.ts";
import type { Entry } from "../lanes/transitions/enter.ts";
import { readsDirectory } from "./directories.ts";
import { storedObjects } from "./restoring.ts";

/** The same request at the same revisions, under the safeguards of today. An override was for once. */
export async function retryEntry(backend: Backend, record: DeployRecord, trigger: Trigger): Promise<Entry> {
  await checkRetryable(backend, record);
  const entry = await repeatOf(backend, record, trigger);
  return {
    ...entry,
    fields: { ...entry.fields, ...(await headStart(backend, record)) },
    check: kindOf(record).writes ? (lane) => unlessNewest(record, lane) : undefined,
  };
}

/** From its first stage. */
export async function repeatOf({ records }: Backend, record: DeployRecord, trigger: Trigger): Promise<Entry> {
  const { id, terms, spec, snapshots, revisions, sources, updates, createdAt } = record;
  // The request said nothing of a suspension that has begun since.
  const { suspension } = await records.lane(record.lane);
  const resume = Date.parse(suspension?.at ?? "") > createdAt ? undefined : terms.options.resume;
  const options = { ...terms.options, resume, override: undefined };
  return {
    id: newDeployId(),
    terms: { ...terms, options, trigger, fleet: undefined, rollout: undefined, basedOn: id },
    fields: { spec, snapshots, revisions, sources },
    blobs: await records.keptBlobs(id),
    updates: updates?.split("\n"),
    isRetry: true,
  };
}

export function checkHasNotSucceeded({ id, state }: DeployHead): void {
  if (!isFinal(state) || state === "succeeded") {
    throw new UsageError(`Deploy ${id} is ${state}. Only one that has ended without success can be retried.`);
  }
}

async function checkRetryable({ store }: Backend, record: DeployRecord): Promise<void> {
  const { id } = record;
  checkHasNotSucceeded(record);
  const fetchesWithoutCopy = fetches(kindOf(record)) && !record.snapshots && record.sources !== "deployed";
  if (fetchesWithoutCopy && readsDirectory(await store.blobs.getJson(record.spec, AppSpec))) {
    throw new UsageError(`Deploy ${id} has no copy of its local directory. Deploy again.`);
  }
}

/** A refusal is not its lane's latest, but may be retried while it is newer than that. */
export function unlessNewest({ id, refused, createdAt }: DeployHead, lane: Lane): Error | undefined {
  const latest = headOf(lane, lane.latest);
  if (!latest || latest.id === id || (refused && latest.createdAt < createdAt)) return undefined;
  return new UsageError(`Deploy ${id} is not the newest of ${lane.name}: ${latest.id} came after it.`);
}

/** A deploy that got as far as apply starts there again, with the same objects. */
async function headStart({ store }: Backend, record: DeployRecord): Promise<Fields> {
  if (!record.resolve || !kindOf(record).stages.includes("apply")) return {};
  return {
    ...(await storedObjects(store.blobs, record)).fields,
    notedWriter: record.notedWriter,
    stage: "apply",
  };
}
