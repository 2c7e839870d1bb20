import { isMap, type JsonMap, mapAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import { isSecret } from "../object-kinds.ts";
import { handedOverPaths, ignoredPaths, leaveAlone } from "../ownership/ignored-fields.ts";
import { appliedBy, fieldsOf } from "../ownership/managed-fields.ts";
import { signature, takenOver } from "../ownership/ownership.ts";
import { type Fingerprint, fingerprint } from "../plan/fingerprint.ts";
import { foldStringData } from "../secret-data.ts";

export interface Outgoing {
  body: JsonMap;
  /** Some fields are others' to change, so a difference in the source or the cluster may call for no write. */
  partial: boolean;
}

/** What to apply for `object`, given what is live. */
export async function outgoing(
  run: ApplyRun,
  object: KubeObject,
  live: JsonMap | undefined,
): Promise<Outgoing> {
  const { identity } = object;
  const [body] = await Promise.all([run.bodies.read(object), run.maskSecrets()]);
  if (isSecret(identity)) foldStringData(body);
  const paths = live
    ? [...ignoredPaths(run.context.spec.ignore, identity), ...handedOverPaths(identity, body, live)]
    : [];
  if (live) leaveAlone(body, paths, live, ownedFields(run, object, live));
  annotate(body, signature(identity, run.owner));
  return { body, partial: paths.length > 0 };
}

/** With those that Towline is about to take over. */
export function ownedFields(run: ApplyRun, object: KubeObject, live: JsonMap): JsonMap {
  const manager = run.manager(object);
  return fieldsOf(appliedBy(takenOver(object.identity, live, manager) ?? live, manager));
}

export function annotate(body: JsonMap, added: JsonMap): void {
  const metadata = mapAt(body, ["metadata"]) ?? {};
  const annotations = metadata.annotations ?? {};
  // Anything but a map is left for the API server to refuse.
  if (isMap(annotations)) body.metadata = { ...metadata, annotations: { ...annotations, ...added } };
}

/** Covers all that `outgoing` depends on, without loading the body. */
export function fingerprintOf(run: ApplyRun, object: KubeObject, live: JsonMap): Fingerprint {
  const desired = [object.digest, run.owner, ignoredPaths(run.context.spec.ignore, object.identity)];
  return fingerprint(desired, live, run.manager(object));
}
