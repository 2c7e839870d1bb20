import type { ClusterConfig } from "../../../config/config.ts";
import { skipReconcile, skipsReconcile } from "../../../model/former-tools.ts";
import type { Limits } from "../../../model/team.ts";
import { FieldError } from "../field-error.ts";
import type { SetCluster } from "../sets/world.ts";
import type { ArgoSecret } from "./secrets.ts";

export const ownServer = "https://kubernetes.default.svc";
const ownName = "in-cluster";
/** The address of a cluster that has no `server` ends so. */
export const standInDomain = ".towline.invalid";

/** A cluster as Argo CD knows it. */
export interface KnownCluster extends SetCluster {
  /** Its name in the config. The entry's own may have none. */
  configured: string | undefined;
  isOwn: boolean;
  /** If its Secret keeps Argo CD to some namespaces. */
  limits: Limits | undefined;
  /** Its Secret keeps Argo CD from syncing to it. */
  isPaused: boolean;
}

const trimmed = (server: string): string => server.replace(/\/+$/, "");

/** Joins the config's clusters with the cluster Secrets in git. `own` is the entry's. */
export class Clusters {
  readonly all: KnownCluster[];
  readonly #byName = new Map<string, KnownCluster>();
  readonly #byServer = new Map<string, KnownCluster>();

  constructor(
    config: ReadonlyMap<string, ClusterConfig>,
    own: string | undefined,
    secrets: readonly ArgoSecret[],
  ) {
    const unmatched = new Set(secrets.filter(({ type }) => type === "cluster"));
    const take = (key: string, value: string | undefined): ArgoSecret | undefined => {
      const secret = [...unmatched].find(({ text }) => value && trimmed(text(key)) === trimmed(value));
      if (secret) unmatched.delete(secret);
      return secret;
    };
    const ownConfig = own === undefined ? undefined : config.get(own);
    const local = ownCluster(own, ownConfig, take("server", ownServer));
    // A cluster that has the in-cluster address is the home of another Argo CD.
    const others = [...config].filter(
      ([name, { server = "" }]) => name !== own && trimmed(server) !== ownServer,
    );
    this.all = [
      local,
      ...others.map(([name, cluster]) =>
        joined(name, cluster, take("server", cluster.server) ?? take("name", name)),
      ),
      // Argo CD may also know its own cluster by an outside address.
      ...[take("server", ownConfig?.server) ?? take("name", own)].flatMap((secret) =>
        secret ? { ...joined(own, undefined, secret), isOwn: true } : [],
      ),
    ];
    this.all.push(...[...unmatched].map((secret) => joined(undefined, undefined, secret)));
    for (const [name, { server }] of config) {
      const cluster =
        this.all.find(({ configured }) => configured === name) ?? joined(name, undefined, undefined);
      this.#byName.set(name, cluster);
      if (server) this.#byServer.set(trimmed(server), cluster);
    }
    this.#byName.set(ownName, local);
    for (const cluster of this.all.toReversed()) {
      this.#byName.set(cluster.name, cluster);
      this.#byServer.set(trimmed(cluster.server), cluster);
    }
  }

  find({ name, server }: { name?: string | undefined; server?: string | undefined }): KnownCluster {
    const path = ["spec", "destination"];
    if (!name === !server) throw new FieldError(path, "needs exactly one of: server, name.");
    const cluster = name ? this.#byName.get(name) : this.#byServer.get(trimmed(server ?? ""));
    if (cluster && (cluster.isOwn || cluster.configured !== undefined)) return cluster;
    const missing = cluster?.name ?? name;
    throw new FieldError(
      [...path, name ? "name" : "server"],
      missing
        ? `the config has no cluster ${JSON.stringify(missing)}. Add it under clusters.`
        : `no cluster has the address ${server}. Add "server: ${server}" to its entry under clusters.`,
    );
  }
}

function ownCluster(
  name: string | undefined,
  config: ClusterConfig | undefined,
  secret: ArgoSecret | undefined,
): KnownCluster {
  const cluster = joined(name, config, secret);
  const isRegistered = secret !== undefined || trimmed(config?.server ?? "") === ownServer;
  const hasMetadata = Object.keys({ ...cluster.labels, ...cluster.annotations }).length > 0;
  return {
    ...cluster,
    name: (isRegistered && cluster.name) || ownName,
    server: ownServer,
    isImplicit: !isRegistered && !hasMetadata,
    isOwn: true,
  };
}

/** The Secret's name and address win, so that generated names stay what they were. */
function joined(
  configured: string | undefined,
  config: ClusterConfig | undefined,
  secret: ArgoSecret | undefined,
): KnownCluster {
  return {
    name: secret?.text("name") || configured || "",
    server: secret?.text("server") || config?.server || `https://${configured}${standInDomain}`,
    project: secret?.text("project") ?? "",
    labels: { ...secret?.labels, ...config?.labels },
    annotations: { ...secret?.annotations, ...config?.annotations },
    isImplicit: false,
    configured,
    isOwn: false,
    limits: secret && limitsIn(secret),
    isPaused: skipsReconcile(secret?.annotations[skipReconcile]),
  };
}

function limitsIn({ name, text }: ArgoSecret): Limits | undefined {
  const namespaces = text("namespaces")
    .split(/[\s,]+/)
    .filter(Boolean);
  if (namespaces.length === 0) return undefined;
  return {
    name: `the cluster Secret ${name}`,
    namespaces,
    ...(text("clusterResources") !== "true" && { clusterKinds: [] }),
  };
}
