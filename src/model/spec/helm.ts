import { z } from "zod";
import { Values } from "../values.ts";
import { valueFields } from "./values-from.ts";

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
