import { hostname } from "node:os";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Config, RedisConfig } from "../../config/config.ts";
import { loadConfig } from "../../config/load.ts";
import { describeProblems } from "../../config/place.ts";
import { readableSecrets, type Secret } from "../../config/secret.ts";
import { watchConfig } from "../../config/watch.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import { note } from "../../pipeline/audit/note.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import type { Session } from "./session.ts";

export interface ReloadOptions {
  pipeline: Pipeline;
  logger: Logger;
  stop: AbortSignal;
  /** Completes a loaded config, or throws to refuse it. */
  prepare?(config: Config): Promise<Config>;
}

/** Gives the pipeline the config anew on SIGHUP and whenever its files change. */
export function followConfig({ configFile, terminal }: Session, options: ReloadOptions): void {
  const { pipeline, logger, stop, prepare = async (config) => config } = options;
  if (configFile === undefined) return;
  const { redis } = pipeline.config;
  const tellProblems = ({ own }: Config): void => {
    if (own.problems.length > 0)
      logger.error(
        `Apps are set aside, and keep their last good definitions: ${describeProblems(own.problems)}`,
      );
  };
  tellProblems(pipeline.config);
  const record = (outcome: "succeeded" | "failed", reason: string | undefined): Promise<void> => {
    const entry = { by: "towline", action: "reload", outcome, from: `${hostname()}:${process.pid}` } as const;
    return note(options, { ...entry, reason: reason && terminal.secrets.hide(reason) });
  };
  const connectedBy = redisSettings(pipeline.config);

  const reload = async (): Promise<void> => {
    const loaded = await loadConfig(configFile);
    // A file that is being generated is empty for a while, and an empty config is a valid one.
    if (!redis.embedded && loaded.redis.embedded)
      throw new UsageError("It has no redis.url or redis.sentinels. Restart this process if you mean that.");
    for (const secret of readableSecrets(loaded.secrets)) terminal.secrets.add(secret);
    const secrets = [...loaded.secrets, ...redisSecrets(redis)];
    const former = [...pipeline.config.own.setAside, ...pipeline.config.apps];
    const setAside = new Map(
      former.filter(([app]) => loaded.own.problems.length > 0 && !loaded.apps.has(app)),
    );
    pipeline.reconfigure(await prepare({ ...loaded, redis, secrets, own: { ...loaded.own, setAside } }));
    if (!isDeepStrictEqual(redisSettings(loaded), connectedBy))
      logger.warn("The change to redis needs a restart.");
    tellProblems(loaded);
    const { problems } = loaded.own;
    await record(
      "succeeded",
      problems.length > 0 ? `Apps are set aside: ${describeProblems(problems)}` : undefined,
    );
    logger.info({ apps: loaded.apps.size }, "Config reloaded");
  };
  // One at a time, or a slow load could overwrite a later one.
  let last = Promise.resolve();
  const request = (): void => {
    last = last.then(reload).catch(async (error: unknown) => {
      await record("failed", messageOf(error));
      logger.error(
        `The config was not reloaded, and the old one stays: ${terminal.secrets.hide(messageOf(error))}`,
      );
    });
  };
  process.on("SIGHUP", request);
  void watchConfig(configFile, request, stop);
}

function redisSettings({ redis }: Config): unknown {
  // A secret has no fields to compare.
  return [redis, readableSecrets(redisSecrets(redis))];
}

function redisSecrets({ url, sentinel }: RedisConfig): Secret[] {
  return [url, sentinel?.password, sentinel?.sentinelPassword].filter((secret) => secret !== undefined);
}
