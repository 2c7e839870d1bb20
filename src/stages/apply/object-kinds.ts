import type { Identity } from "../../model/identity.ts";

type Kind = Pick<Identity, "group" | "kind">;

function oneOf(...names: string[]): (kind: Kind) => boolean {
  return ({ group, kind }) => names.includes(`${group}/${kind}`) || names.includes(`${group}/*`);
}

export const isNamespace = oneOf("/Namespace");
export const isCrd = oneOf("apiextensions.k8s.io/CustomResourceDefinition");
export const isSecret = oneOf("/Secret");
export const isService = oneOf("/Service");
export const isClusterRole = oneOf("rbac.authorization.k8s.io/ClusterRole");
export const isJob = oneOf("batch/Job");
export const isStatefulSet = oneOf("apps/StatefulSet");

/** Several apps may render the same one. */
export function isShared(kind: Kind): boolean {
  return isNamespace(kind) || isCrd(kind);
}

/** Deleting one deletes data, or other objects. */
export function holdsData(kind: Kind): boolean {
  return isShared(kind) || oneOf("/PersistentVolume", "/PersistentVolumeClaim")(kind);
}

/** Its `spec.replicas` falls to 1 when its last owner lets go. */
export const isScalable = oneOf(
  "apps/Deployment",
  "apps/StatefulSet",
  "apps/ReplicaSet",
  "/ReplicationController",
);

/** The API server looks one of these up before it admits certain other objects. */
export const isPrerequisite = oneOf(
  "/ServiceAccount",
  "/ResourceQuota",
  "/LimitRange",
  "/PersistentVolume",
  "rbac.authorization.k8s.io/Role",
  "rbac.authorization.k8s.io/ClusterRole",
  "scheduling.k8s.io/PriorityClass",
  "node.k8s.io/RuntimeClass",
  "storage.k8s.io/StorageClass",
  "networking.k8s.io/IngressClass",
);

/** The objects for which it does. */
export const hasPrerequisites = oneOf("/Pod", "/PersistentVolumeClaim", "rbac.authorization.k8s.io/*");

const isConfiguration = oneOf(
  "/ConfigMap",
  "/Secret",
  "/PersistentVolumeClaim",
  "/Service",
  "networking.k8s.io/NetworkPolicy",
  "rbac.authorization.k8s.io/*",
);

/** Sends the API server's requests to a workload, which must therefore come first and go last. */
const interceptsRequests = oneOf("admissionregistration.k8s.io/*", "apiregistration.k8s.io/APIService");

/** The order of writing within a wave, lowest first. */
export function tierOf(kind: Kind): number {
  if (isShared(kind)) return 0;
  if (isPrerequisite(kind)) return 1;
  if (isConfiguration(kind)) return 2;
  return interceptsRequests(kind) ? 4 : 3;
}

/** Kubernetes' own groups have no dot or end in `k8s.io`, as do a few well-known extensions. */
export function isCustom({ group }: Kind): boolean {
  const extension = /^(?:gateway\.networking|(?:group)?snapshot\.storage|autoscaling)\.k8s\.io$/;
  return group.includes(".") && (!group.endsWith(".k8s.io") || extension.test(group));
}

export function isBuiltIn(kind: Kind): boolean {
  return !isCustom(kind);
}

/** As a hook it does work and ends, where other hooks only have to exist. */
export const runsToAnEnd = oneOf("batch/Job", "/Pod", "argoproj.io/Workflow");

/** Helm waits for no other hook. A CRD is added, since the next hook may be of its kind. */
export function isAwaitedAsHelmHook(kind: Kind): boolean {
  return oneOf("batch/Job", "/Pod")(kind) || isCrd(kind);
}
