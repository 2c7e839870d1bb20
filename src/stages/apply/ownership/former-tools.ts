import type { Identity } from "../../../model/identity.ts";
import { type JsonMap, stringAt } from "../../../model/json.ts";
import { isShared } from "../object-kinds.ts";
import { isHelmEntry } from "./helm-releases.ts";
import { managerEntries } from "./managed-fields.ts";

// What the tools whose place Towline takes have left on a live object.

/** `kubectl edit`, `scale` or `rollout restart` are not among them. */
const kubectlManagers: readonly string[] = [
  "kubectl",
  "kubectl-client-side-apply",
  "kubectl-create",
  "kubectl-replace",
  "kubectl-last-applied",
  "before-first-apply",
];

/** Argo CD's, Flux's and kluctl's. */
const gitOpsManagers: readonly string[] = [
  "argocd-controller",
  "argocd-application-controller",
  "kustomize-controller",
  "helm-controller",
  "kluctl",
];

export function formerEntries(identity: Identity, live: JsonMap): JsonMap[] {
  // A Namespace or CRD may be another of their apps' too, along with labels that guard it.
  const managers = isShared(identity) ? kubectlManagers : [...kubectlManagers, ...gitOpsManagers];
  return managerEntries(live).filter(
    (entry) => !entry.subresource && (managers.some((name) => name === entry.manager) || isHelmEntry(entry)),
  );
}

const keepMarks: readonly [field: "annotations" | "labels", key: string, value: RegExp][] = [
  ["annotations", "helm.sh/resource-policy", /^keep$/i],
  ["annotations", "argocd.argoproj.io/sync-options", /(?:prune|delete)=(?:false|confirm)/i],
  ["annotations", "kustomize.toolkit.fluxcd.io/prune", /^disabled$/i],
  ["labels", "kustomize.toolkit.fluxcd.io/prune", /^disabled$/i],
  ["annotations", "kluctl.io/skip-delete", /^(?:true|t|1)$/i],
];

/** The mark, as `key: value`, that would stop one of those tools from deleting the object. */
export function keepMarkOf(live: JsonMap): string | undefined {
  for (const [field, key, pattern] of keepMarks) {
    const value = stringAt(live, ["metadata", field, key])?.trim() ?? "";
    if (pattern.test(value)) return `${key}: ${value}`;
  }
  return undefined;
}
