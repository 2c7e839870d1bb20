import { findPlaceholders } from "../../../formats/images/placeholders.ts";
import { isMap, type Json, mapsAt, valueAt } from "../../../model/json.ts";
import { BodyReader } from "../../../store/packs.ts";
import { findInventory } from "../../find-inventory.ts";
import type { FetchedInstall } from "../../outputs.ts";
import type { Services, StageContext } from "../../stage.ts";
import type { UnplacedObject } from "../place.ts";

/** The API server respells the quantities under these. */
const quantities = ["resources", "sizeLimit", "divisor", "overhead"];

/**
 * Whether a live Job proves that a render is not the one that runs. Only a Job can, since nobody can edit its pods'
 * template. What something else may have changed on the way is not compared: a wrong yes would run the Job again.
 */
export async function changesJobs(
  install: FetchedInstall,
  objects: readonly UnplacedObject[],
  appNamespace: string,
  { blobs }: Services,
  context: StageContext,
): Promise<boolean> {
  const jobs = objects.filter(
    ({ identity: { group, kind }, policy }) => `${group}/${kind}` === "batch/Job" && !policy.hook,
  );
  if (jobs.length === 0) return false;
  const { spec, signal } = context;
  const [cluster, inventory] = [await context.cluster(), await findInventory(context, appNamespace)];
  const rewritesImages = spec.images.length > 0 || (inventory?.overrides.length ?? 0) > 0;
  const skipped = rewritesImages ? [...quantities, "image"] : quantities;
  const bodies = new BodyReader(blobs);
  for (const job of jobs) {
    const identity = { ...job.identity, namespace: job.identity.namespace || install.namespace };
    const live = await cluster.get({ ...job, identity }, { signal });
    const wanted = await bodies.stored({ ...job, origin: { ...job.origin, install: install.name } });
    const [before, now] = [live, wanted].map((body) => valueAt(body, ["spec", "template"]));
    if (live && lacksText(before, now, skipped)) return true;
  }
  return false;
}

/** The API server drops what is empty, and a webhook may add items to a list of maps. */
function lacksText(live: Json | undefined, wanted: Json | undefined, skipped: readonly string[]): boolean {
  if (typeof wanted === "string")
    return wanted !== "" && wanted !== live && findPlaceholders(wanted).length === 0;
  if (isMap(wanted)) {
    return Object.entries(wanted).some(
      ([key, child]) => !skipped.includes(key) && lacksText(valueAt(live, [key]), child, skipped),
    );
  }
  if (!Array.isArray(wanted)) return false;
  return wanted.some((item, index) =>
    isMap(item)
      ? [undefined, ...mapsAt(live, [])].every((other) => lacksText(other, item, skipped))
      : lacksText(valueAt(live, [index]), item, skipped),
  );
}
