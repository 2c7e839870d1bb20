import type { Json, JsonMap } from "../../../model/json.ts";

/** Without the fields that are absent, an empty string or an empty list. */
export function omitEmpty(fields: Record<string, Json | undefined>): JsonMap {
  const entries = Object.entries(fields).flatMap(([key, value]): [string, Json][] => {
    const isEmpty = value === "" || (Array.isArray(value) && value.length === 0);
    return value === undefined || value === null || isEmpty ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}
