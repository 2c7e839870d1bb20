import { isDeepStrictEqual } from "node:util";
import type { ClusterConfig, Config } from "../config/config.ts";
import { UsageError } from "../model/errors.ts";
import type { Access } from "./access.ts";
import { Cluster } from "./cluster.ts";
import { loadAccess, processSurroundings, type Surroundings } from "./kubeconfig.ts";
import { ReadFiles } from "./read-files.ts";

interface Opened {
  entry: ClusterConfig;
  files: ReadFiles;
  access: Access;
  cluster: Cluster;
}

/** A process's clients, one for each cluster. */
export class Clusters {
  readonly #surroundings: Surroundings;
  readonly #opened = new Map<string, Opened>();

  constructor(surroundings: Surroundings = processSurroundings()) {
    this.#surroundings = surroundings;
  }

  /** Sends no request. The client is kept until its entry in the config, or a file that it came from, changes. */
  async open(name: string, config: Pick<Config, "clusters">): Promise<Cluster> {
    const entry = config.clusters.get(name);
    if (!entry)
      throw new UsageError(`This process's config has no cluster "${name}". Add it under "clusters".`);
    const known = this.#opened.get(name);
    if (known && isDeepStrictEqual(known.entry, entry) && (await known.files.unchanged()))
      return known.cluster;

    const files = new ReadFiles();
    const access = await loadAccess(entry, this.#surroundings, files);
    // Another caller may have opened it meanwhile, and an edit may concern another context.
    const latest = this.#opened.get(name);
    // A replaced client stays open for the stages that hold it. Its idle connections time out.
    const cluster =
      latest && isDeepStrictEqual(latest.access, access) ? latest.cluster : new Cluster(name, access);
    this.#opened.set(name, { entry, files, access, cluster });
    return cluster;
  }

  async close(): Promise<void> {
    const opened = [...this.#opened.values()];
    this.#opened.clear();
    await Promise.all(opened.map(({ cluster }) => cluster.close()));
  }
}
