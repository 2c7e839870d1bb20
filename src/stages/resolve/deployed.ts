import { identityKey } from "../../model/identity.ts";
import { type ImageReference, parseImageReference } from "../../model/image-reference.ts";
import { type Json, type JsonPath, mapsAt, stringAt, valueAt } from "../../model/json.ts";
import type { Blobs } from "../../store/blobs.ts";
import { BodyReader } from "../../store/packs.ts";
import type { StageContext } from "../stage.ts";
import type { Occurrence, TagQuery } from "./occurrences.ts";

/** The image that the cluster has for each occurrence that has one. */
export async function readDeployed(
  occurrences: readonly Occurrence[],
  blobs: Blobs,
  context: StageContext,
): Promise<Map<Occurrence, string>> {
  const deployed = new Map<Occurrence, string>();
  // There is no telling where an image begins and ends in a live string that holds other text too.
  const whole = occurrences.filter(({ site, start, end }) => end - start === site.value.length);
  if (whole.length === 0 || context.deploy.options.offline) return deployed;

  const objects = [...new Set(whole.map(({ object }) => object))];
  const live = await (await context.cluster()).readMany(objects, { signal: context.signal });
  const reader = new BodyReader(blobs);
  const desired = new Map(
    await Promise.all(objects.map(async (one) => [one, await reader.stored(one)] as const)),
  );
  for (const occurrence of whole) {
    const { object, site } = occurrence;
    const value = counterpartAt(site.path, desired.get(object), live.get(identityKey(object.identity)));
    if (typeof value === "string" && parseImageReference(value)) deployed.set(occurrence, value);
  }
  return deployed;
}

/** A deployed image is kept only if it is of the same repository and its tag still passes. */
export function stillCounts(deployed: ImageReference, { repository, policy }: TagQuery): boolean {
  return (
    deployed.repository.id === repository.id && deployed.tag !== undefined && !!policy.rank(deployed.tag)
  );
}

/** Follows `path` in the live object. A list's item is found by its name, since sidecars shift positions. */
function counterpartAt(path: JsonPath, desired: Json | undefined, live: Json | undefined): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return live;
  const name = typeof step === "number" ? stringAt(desired, [step, "name"]) : undefined;
  const next =
    name === undefined ? valueAt(live, [step]) : mapsAt(live, []).find((item) => item.name === name);
  return counterpartAt(rest, valueAt(desired, [step]), next);
}
