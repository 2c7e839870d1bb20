import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { ClusterConfig, Config } from "../config/config.ts";
import { UsageError } from "../model/errors.ts";
import type { SecretMask } from "../model/secret-mask.ts";
import type { KymaRemote } from "../model/spec/spec.ts";
import type { ClusterAccess } from "./auth/access.ts";
import type { PluginTerminal } from "./auth/exec-plugin.ts";
import { type KubeconfigEnvironment, loadAccess, processEnvironment } from "./auth/kubeconfig.ts";
import {
  accessFromSecret,
  credentialsIn,
  readKymaSecret,
  readNamedSecret,
  type StoredKubeconfig,
} from "./auth/kubeconfig-secret.ts";
import { ReadFiles } from "./auth/read-files.ts";
import { Cluster } from "./cluster.ts";

interface OpenedCluster {
  entry: ClusterConfig;
  files: ReadFiles;
  access: ClusterAccess;
  cluster: Cluster;
}

/** Options for opening a cluster whose kubeconfig is in a Secret. */
export interface OpenOptions {
  /** Open this cluster, whose Secret the named one holds. */
  remote?: KymaRemote | undefined;
  signal?: AbortSignal;
  /** Receives the kubeconfig's credentials. */
  secrets?: SecretMask;
  /** Has the Secret read under the limit of the cluster that holds it. */
  callHost?<T>(host: Cluster, work: () => Promise<T>): Promise<T>;
}

type ReadSecret = (host: Cluster) => Promise<StoredKubeconfig>;

/** A process's clients, one for each cluster. */
export class Clusters {
  readonly #environment: KubeconfigEnvironment;
  readonly #opened = new Map<string, OpenedCluster>();
  /** Bounded, since Kyma's clusters come and go. A client that drops out loses its idle connections in time. */
  readonly #fromSecrets = new LRUCache<string, Pick<OpenedCluster, "access" | "cluster">>({ max: 1000 });

  constructor(
    environment: KubeconfigEnvironment = processEnvironment(),
    private readonly terminal?: PluginTerminal,
  ) {
    this.#environment = environment;
  }

  /**
   * The client is kept until its entry in the config, or the file or Secret that it came from, changes.
   * The only request that this sends is for that Secret.
   */
  async open(name: string, config: Pick<Config, "clusters">, options: OpenOptions = {}): Promise<Cluster> {
    const entry = config.clusters.get(name);
    if (!entry)
      throw new UsageError(`This process's config has no cluster "${name}". Add it under "clusters".`);
    const { remote, signal } = options;
    const { secret, context } = entry;
    const hostNamed = (host: string): Promise<Cluster> =>
      this.open(host, config, { ...options, remote: undefined });
    if (remote) {
      const read: ReadSecret = (host) => readKymaSecret(host, remote, signal);
      const place = { name: `${name}/${remote.namespace}/${remote.kymaName}`, host: await hostNamed(name) };
      return this.#fromSecret(place, read, options);
    }
    if (!secret) return this.#fromFiles(name, entry);
    const read: ReadSecret = (host) => readNamedSecret(host, secret, signal);
    return this.#fromSecret({ name, context, host: await hostNamed(secret.cluster) }, read, options);
  }

  async #fromSecret(
    { name, context, host }: { name: string; context?: string | undefined; host: Cluster },
    read: ReadSecret,
    options: OpenOptions,
  ): Promise<Cluster> {
    const stored = await (options.callHost?.(host, () => read(host)) ?? read(host));
    const access = await accessFromSecret(stored, context, this.#environment.env);
    for (const credential of credentialsIn(access)) options.secrets?.add(credential);
    const known = this.#fromSecrets.get(name);
    if (known && isDeepStrictEqual(known.access, access)) return known.cluster;
    const cluster = new Cluster(name, access);
    this.#fromSecrets.set(name, { access, cluster });
    return cluster;
  }

  async #fromFiles(name: string, entry: ClusterConfig): Promise<Cluster> {
    const known = this.#opened.get(name);
    if (known && isDeepStrictEqual(known.entry, entry) && (await known.files.unchanged()))
      return known.cluster;

    const files = new ReadFiles();
    const access = await loadAccess(entry, this.#environment, files);
    // Another caller may have opened it meanwhile, and an edit may concern another context.
    const latest = this.#opened.get(name);
    // A replaced client stays open for the stages that hold it. Its idle connections time out.
    const cluster =
      latest && isDeepStrictEqual(latest.access, access)
        ? latest.cluster
        : new Cluster(name, access, { terminal: this.terminal });
    this.#opened.set(name, { entry, files, access, cluster });
    return cluster;
  }

  async close(): Promise<void> {
    const opened = [...this.#opened.values(), ...this.#fromSecrets.values()];
    this.#fromSecrets.clear();
    this.#opened.clear();
    await Promise.all(opened.map(({ cluster }) => cluster.close()));
  }
}
