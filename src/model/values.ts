import { z } from "zod";
import { isMap, type Json, type JsonMap } from "./json.ts";

const maxDepth = 200;

function isJson(value: unknown, depth = 0): value is Json {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object") return ["string", "boolean", "bigint"].includes(typeof value);
  if (value === null) return true;
  const plain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return plain && depth < maxDepth && Object.values(value).every((item) => isJson(item, depth + 1));
}

/** A map of anything, with its nulls and big integers. Encode what holds one with `stringifyJson`. */
export const Values: z.ZodType<JsonMap> = z.record(
  z.string(),
  z
    .unknown()
    .refine(
      (value): value is Json => isJson(value),
      `must be plain data, at most ${maxDepth} levels deep, with .inf and .nan in quotes.`,
    ),
);

/** Later layers win. Maps merge; a list, a null or anything else replaces what was there. */
export function mergeValues(...layers: (JsonMap | undefined)[]): JsonMap {
  const merged = new Map<string, Json>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const under = merged.get(key);
    merged.set(key, isMap(under) && isMap(value) ? mergeValues(under, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Every value that is neither a map nor a list. */
export function* scalarsIn(value: Json): Generator<Exclude<Json, object>> {
  if (typeof value !== "object" || value === null) yield value;
  else for (const item of Object.values(value)) yield* scalarsIn(item);
}

/** The keys that lead to each value that is not a map. */
export function keyPaths(values: JsonMap): string[][] {
  return Object.entries(values).flatMap(([key, value]) =>
    isMap(value) ? keyPaths(value).map((path) => [key, ...path]) : [[key]],
  );
}
