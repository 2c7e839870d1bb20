import { setTimeout as sleep } from "node:timers/promises";
import type { Trigger } from "../../model/deploy.ts";
import { TransientError } from "../../model/errors.ts";
import type { Backend } from "../../pipeline/backend.ts";

export const previewTrigger: Trigger = { kind: "poll", by: "previews" };

const pauseMs = 25;
const maxTries = 200;

/**
 * Every change to an app's previews is made under one lease. So no two servers take the last place, and no deploy enters
 * a lane that is being retired. `work` must wait for nothing but Redis.
 */
export async function changingPreviews<T>(
  { store }: Backend,
  app: string,
  work: () => Promise<T>,
): Promise<T> {
  for (let tries = 0; tries < maxTries; tries++) {
    const lease = await store.leases.take(`previews/${app}`, 1);
    if (lease) return work().finally(() => lease.release());
    await sleep(pauseMs);
  }
  throw new TransientError(`Another server is changing the previews of ${app}.`);
}
