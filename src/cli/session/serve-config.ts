import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Config } from "../../config/config.ts";
import type { ListenAddress } from "../../config/schema/server.ts";
import { isOpen } from "../../config/server.ts";
import { defaultClusterConcurrency } from "../../config/settings.ts";
import { UsageError } from "../../model/errors.ts";
import { checkServerConfig } from "../../server/server.ts";
import { chosenContext, clusterOfContext } from "../select/placement.ts";

/** Makes a loaded config the server's: first at its start, then on each reload. */
export class ServeConfig {
  #running: Config | undefined;
  /** Chosen once, so that switching contexts in a shell does not move the server's apps. */
  #context: string | undefined;

  constructor(
    private readonly listen: ListenAddress | undefined,
    private readonly logger: Logger,
  ) {}

  async prepare(loaded: Config): Promise<Config> {
    if (isOpen(loaded.server) && this.#running && !isOpen(this.#running.server)) {
      throw new UsageError(
        "Without server.tokens, oidc or grants, every caller is an admin. Restart the server if you mean that.",
      );
    }
    const wanted = this.listen ?? loaded.server.listen;
    const listen = this.#running?.server.listen ?? wanted;
    const config = await this.#placed({ ...loaded, server: { ...loaded.server, listen } });
    checkServerConfig(config);
    if (!isDeepStrictEqual(wanted, listen)) this.logger.warn("The change to server.listen needs a restart.");
    this.#running = config;
    return config;
  }

  /** Apps that name no cluster go to the kubeconfig's context, as they do for a command. */
  async #placed(config: Config): Promise<Config> {
    for (const { name, kind, namesCluster } of config.discover.values()) {
      if (kind !== "files" && !namesCluster)
        throw new UsageError(
          `discover.${name} names no cluster, so a server cannot deploy its apps. Set "cluster" for it.`,
        );
    }
    const unplaced = [...config.apps.values()].flat().find(({ implicitTarget }) => implicitTarget);
    if (!unplaced) return config;
    if (!config.redis.embedded) {
      throw new UsageError(
        `${unplaced.app} names no cluster, and workers elsewhere cannot use this kubeconfig. Set "cluster" for it.`,
      );
    }
    this.#context ??= await chosenContext({});
    const context = this.#context;
    const cluster = clusterOfContext(context, config.clusters);
    const apps = [...config.apps].map(
      ([app, specs]) =>
        [
          app,
          specs.map((spec) => (spec.implicitTarget ? { ...spec, target: context, cluster } : spec)),
        ] as const,
    );
    const clusters = new Map(config.clusters).set(cluster, {
      context,
      concurrency: defaultClusterConcurrency,
    });
    return { ...config, apps: new Map(apps), clusters };
  }
}
