import type { Cluster } from "../kube/cluster.ts";
import { isForbidden } from "../kube/errors.ts";
import { objectRef } from "../kube/wire.ts";
import { type AppKind, appKinds, type Replaced } from "../model/former-tools.ts";
import { numberAt, stringAt } from "../model/json.ts";

/** How the controller of a kind of resource stands. One that is not found may yet run elsewhere. */
export async function controllerOf(
  kind: AppKind,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<"running" | "stopped" | "not-found" | "unknown"> {
  const { tool, controller } = appKinds[kind];
  const labelSelector = `app.kubernetes.io/part-of=${tool.partOf}`;
  const lists = ["Deployment", "StatefulSet"].map((kind) =>
    cluster.list({ apiVersion: "apps/v1", kind }, { labelSelector, signal }).catch((error: unknown) => {
      if (isForbidden(error)) return undefined;
      throw error;
    }),
  );
  const listed = await Promise.all(lists);
  const workloads = listed
    .flatMap((list) => list ?? [])
    .filter((workload) => stringAt(workload, ["metadata", "name"])?.includes(controller));
  if (workloads.length === 0) return listed.includes(undefined) ? "unknown" : "not-found";
  return workloads.every((workload) => numberAt(workload, ["spec", "replicas"]) === 0)
    ? "stopped"
    : "running";
}

/** Says how the resource that an app replaces still syncs it, and how to stop that. Nothing if it does not. */
export async function describeRivalry(
  { kind, namespace, name }: Replaced,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { tool, group, syncs, howToStop } = appKinds[kind];
  const resource = await cluster.preferredResource(group, kind, signal);
  if (!resource || name === undefined) return undefined;
  const subject = `${tool.title}'s ${kind} ${namespace}/${name}`;
  let rivalry = `${subject} still syncs it. To hand it over, ${howToStop}, or scale its controller to zero.`;
  try {
    const live = await cluster.get(objectRef(resource.apiVersion, kind, namespace, name), { signal });
    if (!live || !syncs(live)) return undefined;
  } catch (error) {
    if (!isForbidden(error)) throw error;
    rivalry = `${subject} may still sync it. To find out, Towline needs the right to get it.`;
  }
  return (await controllerOf(kind, cluster, signal)) === "stopped" ? undefined : rivalry;
}
