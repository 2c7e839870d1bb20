import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";

export function preconditionsOf(live: JsonMap): { uid: string; resourceVersion: string } {
  const text = (field: string): string => stringAt(live, ["metadata", field]) ?? "";
  return { uid: text("uid"), resourceVersion: text("resourceVersion") };
}

/** `body`, to be applied only to this very state of the object. Without `live` it can only create. */
export function plannedAgainst(body: JsonMap, live: JsonMap | undefined): JsonMap {
  const { uid: _, ...metadata } = mapAt(body, ["metadata"]) ?? {};
  // No stored object has version 1, and the version is not looked at when there is no object.
  const preconditions = live ? preconditionsOf(live) : { resourceVersion: "1" };
  return { ...body, metadata: { ...metadata, ...preconditions } };
}

export function isTerminating(live: JsonMap | undefined): boolean {
  return stringAt(live, ["metadata", "deletionTimestamp"]) !== undefined;
}
