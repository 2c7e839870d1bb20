import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { wantsStatuses } from "../config/forge.ts";
import { Forges } from "../forges/forges.ts";
import { StatusReporter } from "../forges/statuses/reporter.ts";
import { statusReader } from "../pipeline/lanes/events.ts";
import type { Service } from "./context.ts";

/** A reload may add the first forge, or remove the last. Without one, nothing is read or queued. */
export const reportStatuses: Service = async ({ config, pipeline, logger, stopping }) => {
  const { events, queues, store } = pipeline.backend;
  const until = async (isWanted: boolean): Promise<void> => {
    while (!stopping.aborted && wantsStatuses(config()) !== isWanted)
      await sleep(500, undefined, { signal: stopping }).catch(() => {});
  };
  let patient: Redis | undefined;
  while (!stopping.aborted) {
    if (!wantsStatuses(config())) {
      // Its place would keep the stream from being trimmed. While Redis is away, the next start sees to it.
      await events.removeReader(statusReader(queues.name)).catch(() => {});
      await until(true);
      continue;
    }
    patient ??= await pipeline.connectForWork();
    const forges = new Forges(config, store.leases);
    const reporter = new StatusReporter({ pipeline, patient, logger, forges });
    await until(false);
    await reporter.close();
    await forges.close();
  }
};
