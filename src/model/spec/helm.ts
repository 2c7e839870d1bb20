import { z } from "zod";
import { Values } from "../values.ts";
import { accessFields } from "./source-access.ts";
import { valueFields } from "./values-from.ts";
import { verifyField } from "./verify.ts";

export const HelmRecipe = z.object({
  kind: z.literal("helm"),
  /** A path, an `oci://` reference, or a name in `repo`. */
  chart: z.string(),
  repo: z.string().optional(),
  version: z.string().optional(),
  ...accessFields,
  verify: verifyField,
  valuesFiles: z.array(z.string()),
  ...valueFields,
  /** Arguments for `--set`, or values by their `--set` paths. */
  set: z.union([z.array(z.string()), Values]),
  lookup: z.boolean(),
  /** Absent when it is the install's name. */
  release: z.string().optional(),
  /** False leaves out `crds/`, and `create` never updates what is in it. */
  crds: z.union([z.boolean(), z.literal("create")]).optional(),
  /** Absent when it is the install's namespace. */
  storageNamespace: z.string().optional(),
  /** Build metadata for the chart's version, in which the identifier `revision` stands for its digest or commit. */
  versionSuffix: z.string().optional(),
  /** They replace the chart's `values.yaml`, even if fetch has found none of them. */
  defaultValuesFiles: z.array(z.string()).optional(),
  ignoreMissingValuesFiles: z.boolean().optional(),
  /** Arguments for `--set-string`. */
  setString: z.array(z.string()).optional(),
  /** Files by their `--set-file` paths. */
  setFile: z.record(z.string(), z.string()).optional(),
  skipSchemaValidation: z.boolean().optional(),
  hooks: z.boolean().optional(),
  /** The chart is rendered as Argo CD does it, and is no release. */
  templateOnly: z.boolean().optional(),
  kubeVersion: z.string().optional(),
  apiVersions: z.array(z.string()).optional(),
  assumeAbsent: z.array(z.string()).optional(),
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

export function isRegistryChart({ chart, repo }: { chart: string; repo?: string | undefined }): boolean {
  return (repo ?? chart).startsWith("oci://");
}

export function isHelm(recipe: { kind: string } | undefined): recipe is HelmRecipe {
  return recipe?.kind === "helm";
}

/** How the path of a values file begins if it starts from the chart, and not from the source. */
export const chartPrefix = "$chart/";

/** All the files that give the recipe values. */
export function valueFilesOf({ defaultValuesFiles = [], valuesFiles, setFile = {} }: HelmRecipe): string[] {
  return [...defaultValuesFiles, ...valuesFiles, ...Object.values(setFile)];
}

/** A remote chart needs a source only for its values files. */
export function readsSource(recipe: { kind: string } | undefined): boolean {
  if (!isHelm(recipe) || !isRemoteChart(recipe)) return true;
  return valueFilesOf(recipe).some((file) => !file.startsWith(chartPrefix));
}
