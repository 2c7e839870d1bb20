import type { Csv, DeploymentEntry } from "../../../formats/olm/csv.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import { serviceName } from "./names.ts";
import { binding } from "./rbac.ts";
import { caInjection, serviceReference } from "./serving.ts";

/** OLM v1 installs no API services, so these objects are as OLM v0 makes them. */
export function apiServices({ name, spec }: DeploymentEntry, csv: Csv, namespace: string): JsonMap[] {
  const apis = csv.apiServices.owned.filter(({ deploymentName }) => deploymentName === name);
  if (apis.length === 0) return [];
  const pod = mapAt(spec, ["template", "spec"]);
  const account = {
    name: stringAt(pod, ["serviceAccountName"]) || stringAt(pod, ["serviceAccount"]) || "default",
    namespace,
  };
  return [
    // An aggregated API server leaves authentication and authorization to the main one.
    binding(
      { name: `${serviceName(name)}-system:auth-delegator` },
      { kind: "ClusterRole", name: "system:auth-delegator" },
      account,
    ),
    binding(
      { name: `${serviceName(name)}-auth-reader`, namespace: "kube-system" },
      { kind: "Role", name: "extension-apiserver-authentication-reader" },
      account,
    ),
    ...apis.map((api) => ({
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: `${api.version}.${api.group}`, annotations: caInjection(api, namespace) },
      spec: {
        group: api.group,
        version: api.version,
        groupPriorityMinimum: 2000,
        versionPriority: 15,
        service: serviceReference(api, namespace),
      },
    })),
  ];
}
