import { z } from "zod";
import { isMap, type JsonMap, valueAt } from "../../model/json.ts";
import { BlobId, type ImageSite, type KubeObject } from "../../model/object.ts";
import { BodyReader, putBodies } from "../../store/packs.ts";
import type { Services } from "../stage.ts";
import { addLabels, type Labels } from "./labels.ts";

type Stores = Pick<Services, "blobs" | "cache">;

/** Part of the cache's key. Raise it when the same edits come to give another body. */
const rewriteVersion = 1;
const ttlMs = 7 * 86_400_000;

/** The new bodies of those objects of a batch that changed, by their place in it. */
const Rewritten = z.array(z.object({ index: z.number(), digest: z.string(), body: BlobId }));
type Rewritten = z.infer<typeof Rewritten>;

interface Edit {
  object: KubeObject;
  /** With their new values. */
  sites: ImageSite[];
}

/**
 * The objects with `values` at their image sites and with `labels` added. One that does not change
 * keeps its digest and its pack.
 */
export async function rewriteObjects(
  stores: Stores,
  objects: readonly KubeObject[],
  values: ReadonlyMap<ImageSite, string>,
  labels: Labels,
): Promise<KubeObject[]> {
  const withValue = (site: ImageSite): ImageSite => ({ ...site, value: values.get(site) ?? site.value });
  const hasLabels = Object.keys(labels).length > 0;
  // A batch for each pack, so that a change to one install leaves the others' entries in the cache.
  const batches = new Map<BlobId, Edit[]>();
  for (const object of objects) {
    const sites = object.images.filter((site) => withValue(site).value !== site.value).map(withValue);
    if (sites.length === 0 && !hasLabels) continue;
    const batch = batches.get(object.body) ?? [];
    batches.set(object.body, batch);
    batch.push({ object, sites });
  }

  const changed = new Map<KubeObject | undefined, Pick<KubeObject, "digest" | "body">>();
  await Promise.all(
    [...batches.values()].map(async (batch) => {
      for (const { index, ...stored } of await rewriteOnce(stores, batch, labels)) {
        changed.set(batch[index]?.object, stored);
      }
    }),
  );
  return objects.map((object) => {
    const stored = changed.get(object);
    return stored ? { ...object, ...stored, images: object.images.map(withValue) } : object;
  });
}

async function rewriteOnce({ blobs, cache }: Stores, batch: Edit[], labels: Labels): Promise<Rewritten> {
  const entry = {
    kind: "rewrite",
    key: [rewriteVersion, labels, batch.map(({ object, sites }) => [object.digest, sites])],
    schema: Rewritten,
    ttlMs,
    usable: (rewritten: Rewritten): Promise<boolean> => blobs.touch(rewritten.map(({ body }) => body)),
  };
  const { value } = await cache.remember(entry, async () => {
    const reader = new BodyReader(blobs);
    const bodies: [{ index: number }, JsonMap][] = [];
    for (const [index, { object, sites }] of batch.entries()) {
      const body = await reader.stored(object);
      for (const site of sites) writeSite(body, site);
      if (addLabels(body, labels) || sites.length > 0) bodies.push([{ index }, body]);
    }
    return putBodies(blobs, bodies);
  });
  return value;
}

function writeSite(body: JsonMap, { path, value }: ImageSite): void {
  const parent = valueAt(body, path.slice(0, -1));
  const step = path.at(-1);
  if (Array.isArray(parent) && typeof step === "number") parent[step] = value;
  else if (isMap(parent) && typeof step === "string") parent[step] = value;
}
