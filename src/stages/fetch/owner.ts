import { objectRef } from "../../kube/wire.ts";
import { PermanentError } from "../../model/errors.ts";
import { describeIdentity } from "../../model/identity.ts";
import { type JsonMap, mapAt } from "../../model/json.ts";
import type { Owner } from "../../model/spec/template.ts";
import type { StageContext } from "../stage.ts";

/** The live object that an install names as its owner, from `namespace` unless its kind has none. */
export async function readOwner(
  { apiVersion, kind, name }: Owner,
  namespace: string,
  context: StageContext,
): Promise<JsonMap> {
  const { deploy, signal } = context;
  if (deploy.options.offline) {
    throw new PermanentError(`Reading the owner ${kind} ${name} needs a cluster. Leave out --offline.`);
  }
  const cluster = await context.cluster();
  const resource = await cluster.resource(apiVersion, kind, signal);
  if (!resource) {
    throw new PermanentError(
      `The owner is a ${kind} of ${apiVersion}, which cluster ${cluster.name} does not serve.`,
    );
  }
  const ref = objectRef(apiVersion, kind, resource.namespaced ? namespace : "", name);
  const subject = `The owner ${describeIdentity(ref.identity)}`;
  const owner = await cluster.get(ref, { signal });
  if (!owner) throw new PermanentError(`${subject} does not exist. Create it first.`);
  const { managedFields: _, ...metadata } = mapAt(owner, ["metadata"]) ?? {};
  if (metadata.deletionTimestamp) {
    throw new PermanentError(`${subject} is being deleted, and would take the new objects with it.`);
  }
  return { ...owner, metadata };
}

/** An owner may be a Secret, whose data a template can then copy. */
export function secretsOf(owner: JsonMap): string[] {
  if (owner.apiVersion !== "v1" || owner.kind !== "Secret") return [];
  const encoded = Object.values(mapAt(owner, ["data"]) ?? {}).map(String);
  return encoded.flatMap((text) => [text, Buffer.from(text, "base64").toString()]);
}
