import { isMap, type Json } from "../../model/json.ts";
import { isChartName, textAt } from "../helm/chart.ts";

/** An item of a kustomization's `helmCharts`. */
export interface InflatedChart {
  name: string;
  repo: string | undefined;
  version: string | undefined;
  /** Where Kustomize looks before it would download, from the kustomization's directory. */
  path: string;
}

/** The chart, or what is wrong with it as the end of a sentence about the kustomization. */
export function readInflatedChart(item: Json, kustomization: Json): InflatedChart | string {
  const [globals, ...moreGlobals] = fields(kustomization, "helmglobals");
  if (moreGlobals.length > 0 || [item, globals].some(repeatsKey))
    return "spells one Helm option in two ways. Remove one.";
  // Helm runs the plugins that it finds there.
  if (text(globals, "confighome")) return "sets helmGlobals.configHome, which is not allowed. Remove it.";
  const [name, repo, version, release] = ["name", "repo", "version", "releasename"].map((key) =>
    text(item, key),
  );
  if (name === undefined || !isChartName(name)) return "lists a Helm chart without a valid name.";
  // Kustomize hands it to Helm as a bare argument.
  if (release?.startsWith("-")) return 'has a releaseName that begins with "-".';
  if (version?.includes("/")) return 'has a chart version with a "/".';
  const home = text(globals, "charthome") ?? "charts";
  return {
    name,
    repo,
    version,
    path: [home, ...(repo && version ? [`${name}-${version}`] : []), name].join("/"),
  };
}

/** As Go's JSON decoder compares keys, for which "ſ" is an "s". */
export function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}

function fields(map: Json | undefined, key: string): Json[] {
  return Object.entries(isMap(map) ? map : {}).flatMap(([name, value]) =>
    foldCase(name) === key ? [value] : [],
  );
}

function text(map: Json | undefined, key: string): string | undefined {
  return textAt({ value: fields(map, key)[0] ?? null }, "value");
}

function repeatsKey(map: Json | undefined): boolean {
  const keys = Object.keys(isMap(map) ? map : {});
  return new Set(keys.map(foldCase)).size < keys.length;
}
