import { setTimeout as sleep } from "node:timers/promises";
import { repositoryKey } from "../../formats/repository-key.ts";
import type { Trigger } from "../../model/deploy.ts";
import { TransientError } from "../../model/errors.ts";
import type { Backend } from "../../pipeline/backend.ts";
import type { Preview } from "../../pipeline/catalogue/previews.ts";

// How several servers share the previews.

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

/** Servers take up a config one by one. A preview stays for this long after the last one that defines it has said so. */
const definedMs = 5000;

function definedKey({ store }: Backend, { spec }: Preview): string {
  return store.keyspace.key("schedule", "previews", spec.app, repositoryKey(spec.preview.repository) ?? "");
}

export async function noteDefined(backend: Backend, previews: readonly Preview[]): Promise<void> {
  const keys = new Set(previews.map((preview) => definedKey(backend, preview)));
  await Promise.all([...keys].map((key) => backend.store.keyspace.redis.set(key, "", "PX", definedMs)));
}

export async function isDefinedAnywhere(backend: Backend, preview: Preview): Promise<boolean> {
  return (await backend.store.keyspace.redis.exists(definedKey(backend, preview))) > 0;
}
