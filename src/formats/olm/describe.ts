import { isDeepStrictEqual } from "node:util";
import { mapsAt, stringAt } from "../../model/json.ts";
import type { Bundle } from "./bundle.ts";
import type { Api, Csv } from "./csv.ts";
import type { Entry } from "./metadata.ts";

/** All that a bundle says of itself. Scripts rely on these keys. */
export interface BundleDescription
  extends Pick<
    Csv,
    "name" | "version" | "replaces" | "skips" | "skipRange" | "substitutesFor" | "description" | "icons"
  > {
  package: string;
  channels: string[];
  defaultChannel: string;
  providedApis: Api[];
  requiredApis: Api[];
  images: string[];
  bundleImage: string;
  dependencies: Entry[];
  properties: Entry[];
  annotations: Record<string, string>;
  objects: { apiVersion: string; kind: string; name: string; file: string }[];
}

/** What is known of a bundle from outside it. */
export interface Supplied {
  image?: string | undefined;
  /** Wins over the ClusterServiceVersion's. */
  version?: string | undefined;
}

export function describeBundle(bundle: Bundle, supplied: Supplied = {}): BundleDescription {
  const { csv, metadata } = bundle;
  const { image: bundleImage = "", version = csv.version } = supplied;
  const providedApis = apiSet([...bundle.definedApis, ...csv.apiServices.owned]);
  const properties: Entry[] = [
    { type: "olm.package", value: { packageName: metadata.package, version } },
    ...providedApis.map(({ group, kind, version }) => ({ type: "olm.gvk", value: { group, kind, version } })),
    ...bundle.declaredProperties.filter(({ type }) => type !== "olm.package"),
  ];
  return {
    name: csv.name,
    package: metadata.package,
    version,
    channels: metadata.channels,
    defaultChannel: metadata.defaultChannel,
    replaces: csv.replaces,
    skips: csv.skips,
    skipRange: csv.skipRange,
    substitutesFor: csv.substitutesFor,
    description: csv.description,
    icons: csv.icons,
    providedApis,
    requiredApis: apiSet([...csv.crds.required, ...csv.apiServices.required]),
    images: [...new Set([bundleImage, ...csv.relatedImages, ...containerImages(csv)])].filter(Boolean).sort(),
    bundleImage,
    dependencies: distinct(metadata.dependencies),
    properties: distinct(properties),
    annotations: metadata.annotations,
    objects: bundle.objects.map(({ apiVersion, identity: { kind, name }, origin: { file } }) => ({
      apiVersion,
      kind,
      name,
      file,
    })),
  };
}

function containerImages({ strategy, deployments }: Csv): string[] {
  if (strategy !== "deployment") return [];
  return deployments
    .flatMap(({ spec }) =>
      ["initContainers", "containers"].flatMap((key) => mapsAt(spec, ["template", "spec", key])),
    )
    .flatMap((container) => stringAt(container, ["image"]) ?? []);
}

function apiSet(apis: readonly Api[]): Api[] {
  const entries = apis.map(({ group, version, kind, plural }): [string, Api] => [
    `${group} ${version} ${kind} ${plural}`,
    { group, version, kind, plural },
  ]);
  return [...new Map(entries)].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, api]) => api);
}

function distinct(entries: readonly Entry[]): Entry[] {
  return entries.filter(
    (entry, index) => entries.findIndex((other) => isDeepStrictEqual(other, entry)) === index,
  );
}
