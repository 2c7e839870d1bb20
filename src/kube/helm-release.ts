import { gunzipSync } from "node:zlib";
import { contentDigestOf, isFromFlux } from "../formats/helm/flux-release.ts";
import { readPolicy } from "../formats/manifests/policy.ts";
import { readYaml } from "../formats/yaml/yaml.ts";
import { sha256 } from "../model/digest.ts";
import { PermanentError } from "../model/errors.ts";
import { identityKey, splitApiVersion } from "../model/identity.ts";
import {
  type Json,
  type JsonMap,
  mapAt,
  mapsAt,
  parseJson,
  stringAt,
  stringifyJson,
  valueAt,
} from "../model/json.ts";
import type { Cluster } from "./cluster.ts";
import { isForbidden, OutsideLimitsError } from "./errors.ts";
import { type ObjectRef, objectRef, refOf } from "./wire.ts";

export interface ReleaseName {
  name: string;
  namespace: string;
  /** Where its records are, if not in `namespace`. */
  storageNamespace?: string | undefined;
}

/** What is left of a Helm release. */
export interface ReleaseRemains {
  /** The identity keys of the objects that it still holds. */
  objects: string[];
  /** The values that `helm upgrade` would reuse. */
  values: JsonMap;
  /**
   * Its last revision, and the digests of what that would have Towline deploy. If Flux has made and finished it,
   * `contents` are those of its objects by `contentDigestOf`.
   */
  last: { number: number; digests: string[]; contents?: string[] };
}

interface ReleaseRecord {
  revision: number;
  isDeployed: boolean;
  bodies: JsonMap[];
  hooks: JsonMap[];
  values: JsonMap;
}

const maxReleaseBytes = 64 * 2 ** 20;

/** The release that Helm's annotations put an object in, as `namespace/name`. */
export function releaseOf(live: JsonMap | undefined): string | undefined {
  const [namespace, name] = ["namespace", "name"].map((key) =>
    stringAt(live, ["metadata", "annotations", `meta.helm.sh/release-${key}`]),
  );
  return name && `${namespace}/${name}`;
}

/** Nothing if the release made no object, or if only its records and its kept objects are left. */
export async function findRelease(
  cluster: Cluster,
  release: ReleaseName,
  signal: AbortSignal,
): Promise<ReleaseRemains | "forbidden" | undefined> {
  const records = await currentRecords(cluster, release, signal).catch((error: unknown) => {
    if (!isForbidden(error) || error instanceof OutsideLimitsError) throw error;
  });
  if (!records) return "forbidden";
  const refs = new Map<string, ObjectRef>();
  for (const body of records.flatMap(({ bodies }) => bodies)) {
    const { group } = splitApiVersion(stringAt(body, ["apiVersion"]) ?? "");
    const resource = await cluster.preferredResource(group, stringAt(body, ["kind"]) ?? "", signal);
    const name = stringAt(body, ["metadata", "name"]);
    if (!resource || !name) continue;
    const namespace = stringAt(body, ["metadata", "namespace"]) || release.namespace;
    const ref = objectRef(resource.apiVersion, resource.kind, resource.namespaced ? namespace : "", name);
    refs.set(identityKey(ref.identity), ref);
  }
  const live = await cluster.readMany([...refs.values()], { metadataOnly: true, signal });
  const held = [...refs].filter(
    ([key]) => releaseOf(live.get(key)) === `${release.namespace}/${release.name}`,
  );
  const areRemains =
    held.length < refs.size && held.every(([key, ref]) => outlivesDelete(ref, live.get(key)));
  const [last] = records;
  if (!last || held.length === 0 || areRemains) return undefined;
  const digests = [...last.bodies, ...last.hooks].map((body) => sha256(stringifyJson(body)));
  const isSettledByFlux = last.isDeployed && last.bodies.some(isFromFlux);
  return {
    objects: held.map(([key]) => key),
    values: valuesOf(records) ?? {},
    last: {
      number: last.revision,
      digests,
      ...(isSettledByFlux && { contents: last.bodies.map(contentDigestOf) }),
    },
  };
}

/** Whoever holds the release's objects by now. Nothing if Helm has no such release. */
export async function readReleaseValues(
  cluster: Cluster,
  release: ReleaseName,
  signal: AbortSignal,
): Promise<JsonMap | undefined> {
  return valuesOf(await currentRecords(cluster, release, signal));
}

function valuesOf(records: readonly ReleaseRecord[]): JsonMap | undefined {
  return (records.find(({ isDeployed }) => isDeployed) ?? records[0])?.values;
}

/** The Secrets of all its revisions. */
export async function listReleaseRecords(
  cluster: Cluster,
  { name, ...release }: ReleaseName,
  signal: AbortSignal,
): Promise<ObjectRef[]> {
  const namespace = release.storageNamespace ?? release.namespace;
  const options = {
    labelSelector: `owner=helm,name=${name}`,
    fieldSelector: "type=helm.sh/release.v1",
    metadataOnly: true,
    signal,
  };
  return (await cluster.list({ apiVersion: "v1", kind: "Secret", namespace }, options)).map(refOf);
}

function outlivesDelete({ identity }: ObjectRef, live: JsonMap | undefined): boolean {
  const policy = stringAt(live, ["metadata", "annotations", "helm.sh/resource-policy"]);
  const unannotated = {
    ...identity,
    annotations: new Map(),
    generated: false,
    description: "",
    warn(): void {},
  };
  return policy?.trim().toLowerCase() === "keep" || readPolicy(unannotated)?.keep === true;
}

/** The deployed revision and the unfinished ones, newest first. An install whose wait ran out is "failed", and may well be running. */
async function currentRecords(
  cluster: Cluster,
  { name, ...release }: ReleaseName,
  signal: AbortSignal,
): Promise<ReleaseRecord[]> {
  const namespace = release.storageNamespace ?? release.namespace;
  const labelSelector = `owner=helm,name=${name},status notin (superseded,uninstalled)`;
  const secrets = await cluster.list(
    { apiVersion: "v1", kind: "Secret", namespace },
    { labelSelector, signal },
  );
  return secrets.map(readRecord).sort((a, b) => b.revision - a.revision);
}

function readRecord(record: JsonMap): ReleaseRecord {
  try {
    const encoded = Buffer.from(stringAt(record, ["data", "release"]) ?? "", "base64").toString();
    const json = gunzipSync(Buffer.from(encoded, "base64"), { maxOutputLength: maxReleaseBytes });
    const release = parseJson(json.toString());
    const isTest = ({ events }: JsonMap): boolean => Array.isArray(events) && events.includes("test");
    return {
      revision: Number(valueAt(release, ["version"])),
      isDeployed: stringAt(release, ["info", "status"]) === "deployed",
      bodies: bodiesIn(release),
      hooks: mapsAt(release, ["hooks"]).flatMap((hook) => (isTest(hook) ? [] : bodiesIn(hook))),
      values: mapAt(release, ["config"]) ?? {},
    };
  } catch {
    // The cause could quote the release's Secrets.
    const name = ["namespace", "name"].map((key) => stringAt(record, ["metadata", key])).join("/");
    throw new PermanentError(`Secret ${name} is not a readable Helm release. Restore it, or delete it.`);
  }
}

function bodiesIn(holder: Json): JsonMap[] {
  // Helm cuts the last line break off a hook, which a block scalar at its end would show.
  const manifest = `${stringAt(holder, ["manifest"])?.replace(/\n$/, "") ?? ""}\n`;
  const documents = readYaml(Buffer.from(manifest), "").map(({ value }) => value);
  return mapsAt(documents, []).flatMap((body) => (body.items ? mapsAt(body, ["items"]) : [body]));
}
