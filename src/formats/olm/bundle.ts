import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describeApi } from "../../model/bundle.ts";
import type { FileSet } from "../../model/file-set.ts";
import { isMap, type Json, mapAt } from "../../model/json.ts";
import { describeOrigin } from "../../model/object.ts";
import { type Manifest, readManifests } from "../manifests/manifest.ts";
import { readYaml } from "../yaml/yaml.ts";
import { isCrd, readCrd } from "./crd.ts";
import { type Api, type Csv, readCsv } from "./csv.ts";
import { type Entry, type Metadata, readCsvProperties, readMetadata } from "./metadata.ts";
import { bundleError, Problems } from "./problems.ts";

/** An operator bundle in OLM's registry+v1 format. */
export interface Bundle {
  csv: Csv;
  metadata: Metadata;
  /** All of `manifests/`, the ClusterServiceVersion too, by file name. */
  objects: Manifest[];
  /** What its CustomResourceDefinitions serve. */
  definedApis: Api[];
  /** Those of the ClusterServiceVersion, then those of `metadata/`. */
  declaredProperties: Entry[];
}

export function isCsv({ identity }: Manifest): boolean {
  return identity.kind === "ClusterServiceVersion";
}

/** The bundle in `directory`. Its error lists all that keeps it from being read. */
export function loadBundle(files: FileSet, directory: string): Bundle {
  const problems = new Problems();
  const bundle = readBundle(files, directory, problems);
  if (!bundle || problems.messages.length > 0) throw bundleError(problems.messages);
  return bundle;
}

/** As much of the bundle as can be read. Nothing without a ClusterServiceVersion. */
export function readBundle(files: FileSet, directory: string, problems: Problems): Bundle | undefined {
  const [manifests, metadataDirectory] = [
    posix.join(directory, "manifests/"),
    posix.join(directory, "metadata/"),
  ];
  const manifestFiles = filesIn(files, manifests);
  const objects = manifestFiles.flatMap(([file, content]) => {
    if (file.includes("/", manifests.length)) {
      return problems.report({ file }, `a bundle has no subdirectories here. Move it to ${manifests}.`) ?? [];
    }
    return readObjects(file, content, problems);
  });
  const metadata = readMetadata(metadataDirectory, filesIn(files, metadataDirectory), problems);
  const crds = objects
    .filter(isCrd)
    .map((crd) => ({ name: crd.identity.name, apis: readCrd(crd, problems) }));
  const definedApis = crds.flatMap(({ apis }) => apis ?? []);

  const [first, ...others] = objects.filter(isCsv);
  if (!first) {
    const lack =
      manifestFiles.length === 0 ? "the directory is missing or empty" : "no ClusterServiceVersion was read";
    return problems.report({ file: manifests }, `${lack}. A bundle needs exactly one ClusterServiceVersion.`);
  }
  for (const { origin } of others) {
    problems.report(
      origin,
      `a second ClusterServiceVersion, after the one in ${describeOrigin(first.origin)}. A bundle has exactly one.`,
    );
  }
  const csv = readCsv(first, problems);
  for (const owned of csv.crds.owned) {
    const name = `${owned.plural}.${owned.group}`;
    const isUndecodable = crds.some((crd) => crd.name === name && !crd.apis);
    if (isUndecodable || definedApis.some((api) => isDeepStrictEqual(api, owned))) continue;
    problems.report(
      csv.place,
      `it owns ${name} as ${describeApi(owned)}, but no CustomResourceDefinition in the bundle serves that.`,
    );
  }
  const declaredProperties = [...readCsvProperties(csv, problems), ...metadata.properties];
  return { csv, metadata, objects, definedApis, declaredProperties };
}

function filesIn(files: FileSet, directory: string): [string, Buffer][] {
  return [...files]
    .filter(([file]) => file.startsWith(directory) && !file.includes("/.", directory.length - 1))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

function readObjects(file: string, content: Buffer, problems: Problems): Manifest[] {
  return (problems.attempt(() => readYaml(content, file)) ?? []).flatMap(
    ({ value, line }) =>
      problems.attempt(() => readManifests({ value: withoutHook(value), origin: { file, line } })) ?? [],
  );
}

/** A bundle made from a chart may keep `helm.sh/hook: crd-install`. OLM knows no hooks, and installs the object. */
function withoutHook(value: Json): Json {
  const annotations = Object.entries(mapAt(value, ["metadata", "annotations"]) ?? {});
  const others = annotations.filter(([key]) => key !== "helm.sh/hook" && key !== "argocd.argoproj.io/hook");
  if (!isMap(value) || others.length === annotations.length) return value;
  return { ...value, metadata: { ...mapAt(value, ["metadata"]), annotations: Object.fromEntries(others) } };
}
