import type { JsonMap } from "../../model/json.ts";
import { chartHere, type HelmRecipe, isRegistryChart, isRemoteChart } from "../../model/spec/helm.ts";
import type { Place } from "../place.ts";
import type { HelmSetting } from "../schema/helm.ts";
import { buildValues } from "./values.ts";
import { buildVerify } from "./verify.ts";

const crdPolicies = { skip: false, create: "create", update: true } as const;

export function buildHelm(
  options: HelmSetting | undefined,
  override: HelmSetting | undefined,
  place: Place,
): HelmRecipe {
  const { crds, setString, setFile, verify, ...asWritten } = { ...options, ...override };
  const recipe: HelmRecipe = {
    ...chartHere,
    ...asWritten,
    ...(crds && { crds: crdPolicies[crds] }),
    ...(setString && { setString: [setString].flat() }),
    ...(setFile && { setFile: { ...options?.setFile, ...setFile } }),
    ...buildVerify(verify, "oci", place.at("helm")),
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
  if ((recipe.secret || recipe.caSecret || recipe.insecure) && !isRemoteChart(recipe)) {
    place
      .at("helm")
      .report(
        "secret, caSecret and insecure are for a chart's repo. For a chart in the source, put them in source.",
      );
  }
  if (verify && !isRegistryChart(recipe)) {
    place
      .at("helm", "verify")
      .report("is for a chart in an OCI registry. For a chart in the source, put it in source.");
  }
  if (recipe.apiVersions && recipe.lookup && !recipe.templateOnly) {
    place
      .at("helm")
      .report(
        "a lookup needs the cluster's own APIs. With apiVersions, set lookup: false or templateOnly: true.",
      );
  }
  return recipe;
}

export function overrideSet(base: HelmSetting["set"], override: HelmSetting["set"]): HelmRecipe["set"] {
  const isByPath = (set: HelmSetting["set"]): set is JsonMap =>
    typeof set === "object" && !Array.isArray(set);
  if (isByPath(base) && isByPath(override)) return { ...base, ...override };
  const set = override ?? base ?? [];
  return typeof set === "string" ? [set] : set;
}
