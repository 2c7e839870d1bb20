import { z } from "zod";
import type { JsonMap } from "../model/json.ts";
import { Values } from "../model/values.ts";
import type { Place } from "./place.ts";
import type { HelmSetting } from "./schema/helm.ts";
import { buildValues, valueFields } from "./values.ts";

export const HelmRecipe = z.object({
  kind: z.literal("helm"),
  /** A path, an `oci://` reference, or a name in `repo`. */
  chart: z.string(),
  repo: z.string().optional(),
  version: z.string().optional(),
  valuesFiles: z.array(z.string()),
  ...valueFields,
  /** Arguments for `--set`, or values by their `--set` paths. */
  set: z.union([z.array(z.string()), Values]),
  lookup: z.boolean(),
  /** Absent when it is the install's name. */
  release: z.string().optional(),
  /** False leaves out `crds/`. */
  crds: z.boolean().optional(),
});
export type HelmRecipe = z.infer<typeof HelmRecipe>;

/** The chart at the source's path, with its own values. */
export const chartHere: HelmRecipe = {
  kind: "helm",
  chart: ".",
  valuesFiles: [],
  valuesFrom: [],
  values: {},
  set: [],
  lookup: true,
};

export function isRemoteChart({ chart, repo }: Pick<HelmRecipe, "chart" | "repo">): boolean {
  return repo !== undefined || chart.startsWith("oci://");
}

export function isHelm(recipe: { kind: string } | undefined): recipe is HelmRecipe {
  return recipe?.kind === "helm";
}

/** A remote chart needs a source only for its values files. */
export function readsSource(recipe: { kind: string } | undefined): boolean {
  return !isHelm(recipe) || !isRemoteChart(recipe) || recipe.valuesFiles.length > 0;
}

export function buildHelm(
  options: HelmSetting | undefined,
  override: HelmSetting | undefined,
  place: Place,
): HelmRecipe {
  const recipe: HelmRecipe = {
    ...chartHere,
    ...options,
    ...override,
    ...buildValues(options, override, place),
    set: overrideSet(options?.set, override?.set),
  };
  if (recipe.repo !== undefined && /^\.|:/.test(recipe.chart)) {
    place.at("helm").report("with a repo, chart must be the name of a chart in it.");
  } else if (recipe.version !== undefined && !isRemoteChart(recipe)) {
    place
      .at("helm")
      .report("a chart in the source has no version to choose. Add its repo, or remove version.");
  } else if (/^(?!oci:)\w+:\/\//.test(recipe.chart)) {
    place
      .at("helm")
      .report("chart cannot be such a URL. Give the repository as repo, and the name as chart.");
  }
  return recipe;
}

function overrideSet(base: HelmSetting["set"], override: HelmSetting["set"]): HelmRecipe["set"] {
  const isByPath = (set: HelmSetting["set"]): set is JsonMap =>
    typeof set === "object" && !Array.isArray(set);
  if (isByPath(base) && isByPath(override)) return { ...base, ...override };
  const set = override ?? base ?? [];
  return typeof set === "string" ? [set] : set;
}
