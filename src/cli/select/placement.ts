import { resolve } from "node:path";
import { describeUnknown } from "../../formats/unknown-name.ts";
import { UsageError } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { KubeconfigFlags, PlaceFlags } from "../flags/flags.ts";
import type { Session } from "../session/session.ts";

/** No configured cluster can have a colon in its name, so a context never stands in for one. */
const contextPrefix = "context:";

/** Gives a spec with an implicit target its cluster: `--cluster`, else the kubeconfig's context. */
export async function place(session: Session, spec: AppSpec, flags: PlaceFlags): Promise<AppSpec> {
  if (!spec.implicitTarget) {
    applyKubeconfigFlags(session, spec.cluster, flags);
    return spec;
  }
  if (flags.cluster !== undefined) {
    const known = [...session.configuredClusters];
    // A server checks it against its own config.
    if (!session.remote && !known.includes(flags.cluster)) {
      throw new UsageError(`--cluster: ${describeUnknown("cluster", flags.cluster, known)}`);
    }
    applyKubeconfigFlags(session, flags.cluster, flags);
    return { ...spec, target: flags.cluster, cluster: flags.cluster, implicitTarget: false };
  }
  if (!session.embedded) {
    throw new UsageError(
      `${spec.app} names no cluster, and workers elsewhere cannot use your kubeconfig. Give --cluster, or set "cluster" for the app in the config.`,
    );
  }
  const context = await chosenContext(flags);
  const cluster = clusterOfContext(context, session.configuredClusters);
  session.setCluster(cluster, { kubeconfig: flags.kubeconfig && resolve(flags.kubeconfig), context });
  return { ...spec, target: context, cluster };
}

export function clusterOfContext(context: string, configured: { has(name: string): boolean }): string {
  return configured.has(context) ? contextPrefix + context : context;
}

export async function chosenContext({ kubeconfig, context }: KubeconfigFlags): Promise<string> {
  return (
    context ??
    (await import("../../kube/auth/kubeconfig.ts")).currentContext(kubeconfig && resolve(kubeconfig))
  );
}

/** Whether an earlier deploy's cluster stands for a kubeconfig context, since the config lacks it. */
export function isContext(session: Session, cluster: string): boolean {
  return session.embedded && !session.configuredClusters.has(cluster);
}

/** Makes the cluster of an earlier deploy reachable. */
export function reachAgain(session: Session, cluster: string, flags: KubeconfigFlags): void {
  if (!isContext(session, cluster)) {
    applyKubeconfigFlags(session, cluster, flags);
    return;
  }
  const context = cluster.startsWith(contextPrefix) ? cluster.slice(contextPrefix.length) : cluster;
  if (flags.context && flags.context !== context) {
    throw new UsageError(`--context contradicts the deploy, which went to the context ${context}.`);
  }
  session.setCluster(cluster, { kubeconfig: flags.kubeconfig && resolve(flags.kubeconfig), context });
}

/** The flags fill in what a configured cluster leaves open. They never send its apps elsewhere. */
function applyKubeconfigFlags(session: Session, name: string, flags: KubeconfigFlags): void {
  const host = session.config.clusters.get(name)?.secret?.cluster;
  if (host !== undefined) {
    applyKubeconfigFlags(session, host, flags);
    return;
  }
  const given = { kubeconfig: flags.kubeconfig && resolve(flags.kubeconfig), context: flags.context };
  for (const key of ["kubeconfig", "context"] as const) {
    if (given[key] === undefined) continue;
    if (!session.embedded) {
      throw new UsageError(
        `--${key} works only with embedded Redis. Workers reach clusters by their own config.`,
      );
    }
    const configured = session.config.clusters.get(name)?.[key];
    if (configured !== undefined && configured !== given[key]) {
      throw new UsageError(
        `--${key} contradicts the config, where cluster ${name} has the ${key} ${configured}.`,
      );
    }
    session.setCluster(name, { [key]: given[key] });
  }
}
