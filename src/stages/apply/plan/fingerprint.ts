import { z } from "zod";
import { sha256 } from "../../../model/digest.ts";
import { identityKey } from "../../../model/identity.ts";
import { type JsonMap, mapAt, stringifyJson } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import { appliedBy, fieldsOf, project } from "../ownership/managed-fields.ts";

/** Taken when an object is known to be as desired. While it holds, no body or dry-run is needed. */
export const Fingerprint = z.object({
  /** What was to be sent. */
  desired: z.string(),
  /** Which fields Towline owns. Whoever changes or removes one takes it out of this set. */
  fields: z.string(),
  /** Covers changes under Towline's own name, by an installation with another Redis. */
  version: z.string(),
});
export type Fingerprint = z.infer<typeof Fingerprint>;

export function shortDigest(value: unknown): string {
  return sha256(stringifyJson(value)).slice(0, 16);
}

export function contentDigest(objects: readonly KubeObject[]): string {
  return shortDigest(objects.map(({ identity, digest }) => `${identityKey(identity)} ${digest}`).sort());
}

/** `live` may be metadata only. */
export function fingerprint(desired: unknown, live: JsonMap, manager: string): Fingerprint {
  const fields = fieldsOf(appliedBy(live, manager));
  const { uid, generation, resourceVersion, deletionTimestamp, ...metadata } =
    mapAt(live, ["metadata"]) ?? {};
  // A generation ignores status, which changes all the time, but also labels and annotations.
  const marks = project(metadata, { ".": {}, ...mapAt(fields, ["f:metadata"]) });
  return {
    desired: shortDigest(desired),
    fields: shortDigest(sorted(fields)),
    version: shortDigest([uid, generation ?? resourceVersion, deletionTimestamp, sorted(marks)]),
  };
}

/** Whole objects and metadata-only ones do not list their keys in the same order. */
function sorted(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.map(([key, child]) => [key, sorted(child)]);
}

/** `unknown` takes a dry-run to settle. */
export function compare(then: Fingerprint | undefined, now: Fingerprint): "same" | "changed" | "unknown" {
  if (!then) return "unknown";
  if (then.fields !== now.fields) return "changed";
  if (then.version !== now.version) return "unknown";
  return then.desired === now.desired ? "same" : "changed";
}
