import type { AppSpec } from "../model/spec/spec.ts";
import {
  accountOf,
  enforce,
  enforceCluster,
  type Limits,
  named,
  type ServiceAccount,
} from "../model/team.ts";
import type { Cluster } from "./cluster.ts";

/** The cluster as an app may see it. Throws if the app may not be there at all. */
export function confine(
  cluster: Cluster,
  spec: Pick<AppSpec, "app" | "cluster" | "remote" | "namespace">,
  limits: readonly Limits[],
): Cluster {
  if (limits.length === 0) return cluster;
  const home = spec.namespace ?? cluster.namespace;
  enforceCluster(limits, spec);
  enforce(limits, "namespaces", `The namespace ${home} of ${spec.app}`, named(home));
  return impersonating(cluster, accountOf(limits, home)).within(limits);
}

export function impersonating(cluster: Cluster, account: ServiceAccount | undefined): Cluster {
  if (!account) return cluster;
  return cluster.as(`system:serviceaccount:${account.namespace ?? cluster.namespace}:${account.name}`);
}
