import { PermanentError } from "../model/errors.ts";
import { describeIdentity, type Identity, splitApiVersion } from "../model/identity.ts";
import { type Json, type JsonMap, stringAt, stringifyJson } from "../model/json.ts";
import { apiPath, type Resource } from "./discovery.ts";

/** An object, and the version to read or write it in. A `KubeObject` is one. */
export interface ObjectRef {
  identity: Identity;
  apiVersion: string;
}

export function objectRef(apiVersion: string, kind: string, namespace: string, name: string): ObjectRef {
  return { apiVersion, identity: { group: splitApiVersion(apiVersion).group, kind, namespace, name } };
}

export function refOf(body: JsonMap): ObjectRef {
  const text = (...path: string[]): string => stringAt(body, path) ?? "";
  const name = text("metadata", "name") || text("metadata", "generateName");
  return objectRef(text("apiVersion"), text("kind"), text("metadata", "namespace"), name);
}

/** Without a namespace, the collection spans all of them. */
export function collectionPath(
  { apiVersion, kind, plural, namespaced }: Resource,
  namespace: string,
): string {
  const scope =
    namespaced && namespace ? `/namespaces/${segment(namespace, `The namespace of a ${kind}`)}` : "";
  return `${apiPath(apiVersion)}${scope}/${plural}`;
}

export function objectPath(resource: Resource, identity: Identity): string {
  const name = segment(identity.name, `The name of ${describeIdentity(identity)}`);
  return `${collectionPath(resource, identity.namespace)}/${name}`;
}

/** The server decodes a path before it routes it, so encoding alone would let a name address something else. */
function segment(name: string, what: string): string {
  if (/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(name)) {
    throw new PermanentError(
      `${what} cannot be ${JSON.stringify(name)}: it is empty, "." or "..", or has "/" or "%".`,
    );
  }
  return encodeURIComponent(name);
}

/** The server reads an applied body as YAML, which refuses these characters or takes them for line breaks. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function encodeBody(body: Json): string {
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return stringifyJson(body).replace(unsafeInYaml, escaped);
}

export function acceptHeader(metadataOnly: boolean | undefined, shape: "" | "List" = ""): string {
  const partial = `application/json;as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1,`;
  return `${metadataOnly ? partial : ""}application/json`;
}

/** List items have no type, and metadata-only replies have the wrong one. */
export function withType(body: JsonMap, { apiVersion, kind }: Resource): JsonMap {
  return Object.assign(body, { apiVersion, kind });
}
