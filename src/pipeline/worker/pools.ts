import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Config } from "../../config/config.ts";
import { Clusters } from "../../kube/clusters.ts";
import type { StageName } from "../../model/deploy.ts";
import { messageOf } from "../../model/errors.ts";
import type { Programs } from "../../programs/programs.ts";
import type { Backend } from "../backend.ts";
import { Pool } from "./pool.ts";
import { Runner } from "./runner.ts";
import { stageTable } from "./stage-table.ts";
import { sweep } from "./sweeper.ts";

export interface PoolsOptions {
  config(): Config;
  programs: Programs;
  cacheDirectory: string;
  logger: Logger;
}

/** The pools that run in this process, with the cluster clients and the sweeper that they share. */
export class Pools {
  readonly #pools: Pool[] = [];
  /** Those whose concurrency is the config's. */
  readonly #configured = new Map<Pool, StageName>();
  readonly #clusters = new Clusters();
  readonly #closing = new AbortController();

  constructor(
    private readonly backend: Backend,
    private readonly options: PoolsOptions,
  ) {
    // One run's signal is shared by all of its requests in flight.
    setMaxListeners(0);
    void this.#sweepUntilClosed();
  }

  async start(stage: StageName, concurrency?: number): Promise<void> {
    const { store, lanes, records, queues, signals } = this.backend;
    const { config, programs, cacheDirectory, logger } = this.options;
    const work = await stageTable[stage]({
      blobs: store.blobs,
      cache: store.cache,
      programs,
      cacheDirectory,
    });
    const openCluster = this.#clusters.open.bind(this.#clusters);
    const pool = new Pool({
      stage,
      runner: new Runner({ store, lanes, records, logger, config, openCluster }, stage, work),
      redis: store.keyspace.redis,
      prefix: queues.prefix(),
      concurrency: concurrency ?? config().pools[stage].concurrency,
      lockMs: config().redis.lockMs,
      logger,
    });
    this.#pools.push(pool);
    if (concurrency === undefined) this.#configured.set(pool, stage);
    await signals.listen("cancelled", undefined, (id) => pool.cancel(id));
    await pool.ready();
    await signals.attend(`${queues.name}:${stage}`);
  }

  /** Takes over what is not looked up in the config at each use. */
  reconfigure(encryptionKeys: readonly string[]): void {
    this.backend.store.blobs.sealer.rekey(encryptionKeys);
    for (const [pool, stage] of this.#configured) pool.resize(this.options.config().pools[stage].concurrency);
  }

  async close(graceMs: number): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#pools.map((pool) => pool.close(graceMs)));
    await this.#clusters.close();
  }

  async #sweepUntilClosed(): Promise<void> {
    const { signal } = this.#closing;
    const { config, logger } = this.options;
    while (!signal.aborted) {
      const everyMs = config().redis.lockMs / 4;
      await sweep(this.backend, everyMs).catch((error) =>
        logger.debug(`A sweep failed: ${messageOf(error)}`),
      );
      await sleep(everyMs, undefined, { signal }).catch(() => {});
    }
  }
}
