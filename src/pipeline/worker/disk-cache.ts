import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Config } from "../../config/config.ts";
import { messageOf } from "../../model/errors.ts";
import { MirrorCache } from "../../stages/fetch/git/mirror-cache.ts";

const trimEveryMs = 60_000;

interface DiskCacheOptions {
  config(): Config;
  cacheDirectory: string;
  logger: Logger;
}

/** Keeps the cache directory within `diskCache.limit`, from now until `signal` is aborted. */
export async function keepTrimming(options: DiskCacheOptions, signal: AbortSignal): Promise<void> {
  const { config, cacheDirectory, logger } = options;
  const mirrors = new MirrorCache(cacheDirectory);
  const mebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;
  while (!signal.aborted) {
    const { limitBytes } = config().diskCache;
    try {
      const bytes = await mirrors.trim(limitBytes);
      if (bytes > limitBytes) {
        logger.warn(
          `The git mirrors in use take ${mebibytes(bytes)}, and diskCache.limit is ${mebibytes(limitBytes)}. Raise it, or they will be cloned again and again.`,
        );
      }
    } catch (error) {
      logger.warn(`Cannot trim the cache in ${cacheDirectory}: ${messageOf(error)}`);
    }
    await sleep(trimEveryMs, undefined, { signal, ref: false }).catch(() => {});
  }
}
