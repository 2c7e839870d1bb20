import type { AppSpec } from "./spec/spec.ts";
import type { Limits } from "./team.ts";

/** What confines a preview, besides the limits of its app. Nothing for any other spec. */
export function previewLimits({
  preview,
  target,
  cluster,
  namespace = "",
  decrypt,
}: AppSpec): Limits | undefined {
  return (
    preview && {
      name: `the preview ${target}`,
      clusters: [cluster],
      namespaces: [namespace],
      sources: preview.sources,
      clusterKinds: [],
      sopsKeys: typeof decrypt === "string" ? [decrypt] : [],
      logins: preview.logins,
    }
  );
}
