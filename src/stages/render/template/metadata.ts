import { isBuiltinClusterScoped } from "../../../formats/manifests/builtin-kinds.ts";
import {
  definedKinds,
  type Manifest,
  readManifests,
  type SourceDocument,
} from "../../../formats/manifests/manifest.ts";
import { refOf } from "../../../kube/wire.ts";
import { type Identity, identityKey } from "../../../model/identity.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import type { ServedKind } from "../../../model/object.ts";
import type { TemplateRequest } from "./scope.ts";

/** What is laid over the metadata of templated objects. It is plain data, and part of the render's key. */
export interface AddedMetadata {
  labels: Record<string, string>;
  owner?: {
    identity: Identity;
    reference: JsonMap;
    /** For objects that name none. */
    namespace: string;
    kinds: readonly ServedKind[];
  };
}

export function addedMetadataOf({ install, cluster, context }: TemplateRequest): AddedMetadata {
  const labels = { ...context.spec.labels, ...context.deploy.options.labels };
  if (!install.owner) return { labels };
  const { identity, apiVersion } = refOf(install.owner);
  const { kind, name } = identity;
  const uid = stringAt(install.owner, ["metadata", "uid"]) ?? "";
  const reference = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  return {
    labels,
    owner: { identity, reference, namespace: install.namespace, kinds: cluster?.kinds ?? [] },
  };
}

export async function* withMetadata(
  documents: AsyncIterable<SourceDocument>,
  { labels, owner }: AddedMetadata,
): AsyncGenerator<SourceDocument> {
  // A CRD may come after its objects, and tells whether they have a namespace.
  const manifests: Manifest[] = [];
  for await (const document of documents) for (const one of readManifests(document)) manifests.push(one);
  const kinds = [...(owner?.kinds ?? []), ...manifests.flatMap((manifest) => definedKinds(manifest) ?? [])];
  const scopes = new Map(kinds.map(({ group, kind, namespaced }) => [`${group}/${kind}`, namespaced]));

  for (const { identity, body, origin } of manifests) {
    const metadata = { ...mapAt(body, ["metadata"]) };
    if (Object.keys(labels).length > 0) metadata.labels = { ...mapAt(metadata, ["labels"]), ...labels };
    if (owner) {
      const namespaced =
        scopes.get(`${identity.group}/${identity.kind}`) ?? !isBuiltinClusterScoped(identity);
      const namespace = namespaced ? identity.namespace || owner.namespace : "";
      if (canOwn(owner.identity, { ...identity, namespace })) metadata.ownerReferences = [owner.reference];
    }
    yield { value: { ...body, metadata }, origin };
  }
}

/** The garbage collector looks for an owner in the object's own namespace, and deletes the object if it finds none. */
function canOwn(owner: Identity, object: Identity): boolean {
  const inReach = owner.namespace === "" || owner.namespace === object.namespace;
  return inReach && identityKey(owner) !== identityKey(object);
}
