import { identityKey } from "../model/identity.ts";
import { type JsonMap, stringAt } from "../model/json.ts";
import { isForbidden, isKindNotServed } from "./errors.ts";
import type { Collection, ListOptions, ReadOptions } from "./options.ts";
import type { ObjectRef } from "./wire.ts";

/** Fewer objects than this are read as fast one by one. */
const fewestListed = 5;
/** How many objects a list may bring for each one wanted, before single reads are the cheaper way. */
const listedPerWanted = { metadata: 10, whole: 3 };

/** The part of `Cluster` that `readMany` builds on. */
interface Reader {
  namespace: string;
  get(ref: ObjectRef, options: ReadOptions): Promise<JsonMap | undefined>;
  listPage(collection: Collection, options: ListOptions): Promise<Page>;
}

interface Page {
  items: JsonMap[];
  next: string | undefined;
}

type Batch = [ObjectRef, ...ObjectRef[]];

/** The live objects by `identityKey`. What is absent, or of a kind that is not served, has no entry. */
export async function readMany(
  cluster: Reader,
  refs: readonly ObjectRef[],
  options: ReadOptions,
): Promise<Map<string, JsonMap>> {
  const batches = new Map<string, Batch>();
  for (const ref of refs) {
    const key = `${ref.apiVersion} ${identityKey({ ...ref.identity, name: "" })}`;
    const batch = batches.get(key);
    if (batch) batch.push(ref);
    else batches.set(key, [ref]);
  }
  const found = await Promise.all([...batches.values()].map((batch) => readBatch(cluster, batch, options)));
  return new Map(found.flat());
}

async function readBatch(cluster: Reader, batch: Batch, options: ReadOptions): Promise<[string, JsonMap][]> {
  const page = isWorthListing(batch) ? await firstPage(cluster, batch, options) : undefined;
  const listed = new Map(page?.items.map((item) => [stringAt(item, ["metadata", "name"]), item]));
  const complete = page !== undefined && page.next === undefined;
  const entries = batch.map(async (ref): Promise<[string, JsonMap][]> => {
    const body = listed.get(ref.identity.name) ?? (complete ? undefined : await cluster.get(ref, options));
    return body ? [[identityKey(ref.identity), body]] : [];
  });
  return (await Promise.all(entries)).flat();
}

/** The API server decodes every object of a list, in turn, and a CRD may be a megabyte. */
function isWorthListing(batch: Batch): boolean {
  return batch.length >= fewestListed && batch[0].identity.kind !== "CustomResourceDefinition";
}

/** Only one page, so that the cost follows the app and not its neighbours. */
async function firstPage(cluster: Reader, batch: Batch, options: ReadOptions): Promise<Page | undefined> {
  const [{ apiVersion, identity }] = batch;
  const collection = { apiVersion, kind: identity.kind, namespace: identity.namespace || cluster.namespace };
  const limit = batch.length * listedPerWanted[options.metadataOnly ? "metadata" : "whole"];
  try {
    return await cluster.listPage(collection, { ...options, limit });
  } catch (error) {
    // Single reads need only "get", and find an object that is served in another version.
    if (isForbidden(error) || isKindNotServed(error)) return undefined;
    throw error;
  }
}
