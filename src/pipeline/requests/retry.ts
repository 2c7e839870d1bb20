import { isFinal, type Trigger } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../backend.ts";
import { kinds } from "../kinds.ts";
import type { Entry } from "../lanes/lanes.ts";
import { type DeployRecord, type Fields, newDeployId } from "../lanes/record.ts";
import { readsDirectory } from "./directories.ts";
import { storedObjects } from "./restoring.ts";

/** The same request at the same revisions. */
export async function retryEntry(backend: Backend, record: DeployRecord, trigger: Trigger): Promise<Entry> {
  await checkRetryable(backend, record);
  const { id, terms, spec, snapshots, revisions, holdsRevision, updates } = record;
  return {
    id: newDeployId(),
    terms: { ...terms, trigger, fleet: undefined, basedOn: id },
    fields: { spec, snapshots, revisions, holdsRevision, ...(await headStart(backend, record)) },
    blobs: await backend.records.keptBlobs(id),
    updates: updates?.split("\n"),
    after: id,
  };
}

async function checkRetryable({ records, store }: Backend, record: DeployRecord): Promise<void> {
  const { id, state, terms, lane } = record;
  if (!isFinal(state) || state === "succeeded") {
    throw new UsageError(`Deploy ${id} is ${state}. Only one that has ended without success can be retried.`);
  }
  const { writes, stages } = kinds[terms.kind];
  const { latest } = await records.lane(lane);
  if (writes && latest !== id) {
    throw new UsageError(`Deploy ${id} is not the newest of ${lane}: ${latest} came after it.`);
  }
  const fetchesWithoutCopy = stages[0] === "fetch" && !record.snapshots && !record.holdsRevision;
  if (fetchesWithoutCopy && readsDirectory(await store.blobs.getJson(record.spec, AppSpec))) {
    throw new UsageError(`Deploy ${id} has no copy of its local directory. Deploy again.`);
  }
}

/** A deploy that got as far as apply starts there again, with the same objects. */
async function headStart({ store }: Backend, record: DeployRecord): Promise<Fields> {
  if (!record.resolve || !kinds[record.terms.kind].stages.includes("apply")) return {};
  return { ...(await storedObjects(store.blobs, record)).fields, stage: "apply" };
}
