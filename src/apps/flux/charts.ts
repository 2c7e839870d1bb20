import { posix } from "node:path";
import type { JsonPath } from "../../model/json.ts";
import { chartPrefix } from "../../model/spec/helm.ts";
import { type Followed, type InstallKeys, pathInSource, type SourceKeys, unlessEmpty } from "./keys.ts";
import type { Declared } from "./resources/declared.ts";
import type { HelmReleaseSpec } from "./resources/helm-release.ts";
import { HelmChartSpec, HelmRepositorySpec, OciRepositorySpec } from "./resources/sources.ts";
import { accessKeys, followed, ociVersion, type Sources, type Use } from "./sources.ts";
import { verifyKeys, verifyReads } from "./verify.ts";

export interface FluxChart extends Followed {
  /** Absent for a remote chart. */
  source?: SourceKeys;
  helm: NonNullable<InstallKeys["helm"]>;
}

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/** The chart of a HelmRelease. Throws a `Fault`. */
export function chartOf(
  release: Declared,
  { chart, chartRef }: HelmReleaseSpec,
  sources: Sources,
): FluxChart {
  if (chart && !chartRef) return fromHelmChart(release, ["spec", "chart", "spec"], chart.spec, sources);
  if (chart || !chartRef) throw release.fault(["spec"], "needs exactly one of: chart, chartRef.");
  const [name, use] = [release.resolve(chartRef), { by: release, path: ["spec", "chartRef"] }];
  if (chartRef.kind === "ExternalArtifact") {
    const { keys, hasPartRevision, ...rest } = sources.of(name, use);
    // Otherwise Flux adds a digest of its own archive, which nothing else can compute.
    const versionSuffix = hasPartRevision ? "revision" : undefined;
    return { ...rest, source: { ...keys, path: chartDirectory(keys) }, helm: { versionSuffix } };
  }
  const resource = sources.declared(name, use);
  return chartRef.kind === "HelmChart"
    ? fromHelmChart(resource, ["spec"], resource.read(HelmChartSpec), sources)
    : fromRegistry(resource);
}

function fromRegistry(resource: Declared): FluxChart {
  const spec = resource.read(OciRepositorySpec);
  const { url, range, filter } = ociVersion(spec);
  const mediaType = spec.layerSelector?.mediaType || chartLayer;
  const access = { ...accessKeys(resource, spec), ...verifyKeys("oci", resource.namespace, spec.verify) };
  const versionSuffix = "revision";
  const following = followed(resource, spec, true);
  return filter || mediaType !== chartLayer
    ? {
        ...following,
        source: { oci: url, range, filter, layer: { mediaType }, ...access },
        helm: { versionSuffix },
      }
    : { ...following, helm: { chart: url, version: range, ...access, versionSuffix } };
}

function fromHelmChart(by: Declared, path: JsonPath, spec: HelmChartSpec, sources: Sources): FluxChart {
  const use: Use = { by, path: [...path, "sourceRef"] };
  const name = by.resolve(spec.sourceRef);
  const files = [...(spec.valuesFile ? [spec.valuesFile] : []), ...(spec.valuesFiles ?? [])].map(
    pathInSource,
  );
  // Flux adds the HelmChart's generation, which git does not tell. It is 1 until the HelmChart is edited.
  const generation = files.length > 0 ? "1" : undefined;
  const ignoreMissingValuesFiles = spec.ignoreMissingValuesFiles || undefined;
  const isInRegistry =
    name.kind === "HelmRepository" && sources.declared(name, use).textAt("spec", "url")?.startsWith("oci://");
  if (spec.verify && !isInRegistry)
    throw by.fault([...path, "verify"], "only a chart in an OCI registry has a signature. Remove it.");
  if (name.kind === "HelmRepository") {
    const resource = sources.declared(name, use);
    const repository = resource.read(HelmRepositorySpec);
    const following = followed(resource, repository, true);
    return {
      ...following,
      // A release's HelmChart is made in the namespace of its source, and finds its keys there.
      reads: [...following.reads, ...verifyReads(name.namespace, spec.verify)],
      // A registry has no index, so only the chart's interval counts.
      everyMs: spec.interval || (repository.type !== "oci" && repository.interval) || Infinity,
      helm: {
        repo: repository.url,
        chart: spec.chart,
        version: spec.version && spec.version !== "*" ? spec.version : undefined,
        ...accessKeys(resource, repository),
        ...verifyKeys("oci", name.namespace, spec.verify),
        defaultValuesFiles: unlessEmpty(files.map((file) => chartPrefix + file)),
        ignoreMissingValuesFiles,
        versionSuffix: generation,
      },
    };
  }
  const { keys, ...following } = sources.of(name, use);
  const chart = pathInSource(spec.chart);
  const directory = chart.endsWith(".tgz") ? posix.dirname(chart) : chart;
  const revision = spec.reconcileStrategy === "Revision" ? "revision" : undefined;
  return {
    ...following,
    source: { ...keys, path: directory },
    helm: {
      chart: posix.relative(directory, chart) || undefined,
      defaultValuesFiles: unlessEmpty(files.map((file) => posix.relative(directory, file))),
      ignoreMissingValuesFiles,
      versionSuffix: [revision, generation].filter(Boolean).join(".") || undefined,
    },
  };
}

/** Helm reads an archive's chart from its one directory, whose name the steps that fill it tell. */
function chartDirectory({ compose: { copy = [], parts = {} } = {} }: SourceKeys): string {
  const names = copy.map(({ from, to }) => {
    const [, alias = "", rest = ""] = /^@([^/]+)\/(.*)/.exec(from) ?? [];
    const [, named] = /^@artifact\/([^/]+)\//.exec(to) ?? [];
    if (named) return named;
    if (rest === "" || rest === "**") return /([^/:@]+)(?:[:@][^/]*)?$/.exec(parts[alias]?.oci ?? "")?.[1];
    return rest.endsWith("/") ? posix.basename(rest) : undefined;
  });
  return names.find(Boolean) ?? ".";
}
