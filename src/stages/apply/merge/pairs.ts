import { isDeepStrictEqual } from "node:util";
import { identityKey } from "../../../model/identity.ts";
import { isMap, type Json, type JsonMap, mapAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { BodyReader } from "../../../store/packs.ts";
import type { Side } from "../../merge-outputs.ts";

/** One object as the base and the merge result have it, where they differ. */
export interface Pair {
  /** The merge result's, if it has one. */
  object: KubeObject;
  before: KubeObject | undefined;
  after: KubeObject | undefined;
}

export function byIdentity(objects: readonly KubeObject[] = []): Map<string, KubeObject> {
  return new Map(objects.map((object) => [identityKey(object.identity), object]));
}

export function differingPairs(base: readonly KubeObject[], merged: readonly KubeObject[]): Pair[] {
  const [befores, afters] = [byIdentity(base), byIdentity(merged)];
  return [...new Map([...befores, ...afters])]
    .map(([key, object]) => ({ object, before: befores.get(key), after: afters.get(key) }))
    .filter(({ before, after }) => before?.digest !== after?.digest);
}

/** Reads a side's bodies, with one fixed text for each value that its chart makes up anew in every render. */
export function steadyReader(
  { again }: Side,
  bodies: BodyReader,
): (object: KubeObject | undefined) => Promise<JsonMap | undefined> {
  const twins = byIdentity(again);
  return async (object) => {
    if (!object) return undefined;
    const [body, twin] = [await bodies.read(object), twins.get(identityKey(object.identity))];
    return !twin || twin.digest === object.digest ? body : mapAt(steady(body, await bodies.read(twin)), []);
  };
}

function steady(value: Json, twin: Json | undefined): Json {
  if (Array.isArray(value) && Array.isArray(twin)) return value.map((item, at) => steady(item, twin[at]));
  if (isMap(value) && isMap(twin))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, steady(item, twin[key])]));
  return isDeepStrictEqual(value, twin) ? value : "(generated)";
}
