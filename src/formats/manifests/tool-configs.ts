import { posix } from "node:path";
import { splitApiVersion } from "../../model/identity.ts";
import { isMap, type Json, type JsonMap, stringAt } from "../../model/json.ts";
import { kustomizationNames } from "../kustomize/kustomization.ts";

const leaveOut = "Point the source's path at the manifests, or list them in the install's paths.";

/** Tools whose configs are written like objects, by the group that they use. No cluster serves these. */
const tools = new Map([
  ["skaffold", "Skaffold"],
  ["kind.x-k8s.io", "kind"],
  ["k3d.io", "k3d"],
  ["eksctl.io", "eksctl"],
]);

/** What a document is and what to do, if it is not meant for a cluster but for some tool. */
export function describeToolConfig(body: JsonMap, file: string): string | undefined {
  const [apiVersion = "", kind] = [stringAt(body, ["apiVersion"]), stringAt(body, ["kind"])];
  const { group } = splitApiVersion(apiVersion);
  const tool = tools.get(group);
  if (tool) return `this is ${tool}'s own config, which Towline does not read. ${leaveOut}`;
  if (apiVersion === "v1" && kind === "Config") return `this is a kubeconfig, not an object. ${leaveOut}`;
  // A kustomization needs no apiVersion and no kind.
  const isNamedLikeOne = !kind && /^kustomization\./i.test(posix.basename(file));
  if (group === "kustomize.config.k8s.io" || isNamedLikeOne) {
    const rename = kustomizationNames.includes(posix.basename(file))
      ? ""
      : "name the file kustomization.yaml and ";
    return `this is a kustomization, not an object. To build it, ${rename}point the source's path at its directory.`;
  }
  if (!kind && /^v[12]$/.test(apiVersion) && "name" in body && "version" in body)
    return "this describes a Helm chart. Helm reads it only from a file that is named exactly Chart.yaml.";
  return undefined;
}

/** The file that defines a discovered app lies among that app's manifests, unless the app names another path. */
export function definesApps(value: Json, file: string): boolean {
  return (
    isMap(value) && Object.keys(value).join() === "apps" && /^towline\.ya?ml$/.test(posix.basename(file))
  );
}
