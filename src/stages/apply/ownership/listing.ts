import { entriesFor, everyObject, type Inventory } from "../../../inventory/format.ts";
import type { KubeObject } from "../../../model/object.ts";
import { laterSuspension } from "../../../model/suspension.ts";
import { isSecret } from "../object-kinds.ts";
import { contentDigest } from "../plan/fingerprint.ts";

// How the inventory changes over a deploy.

/** How long a stalled worker is expected to wake up again, at most. */
const strayWatchMs = 24 * 3_600_000;

/** Takes in the inventory of a namespace that the lane is leaving, where it signed objects as `owner`. */
export function inherit(inventory: Inventory, former: Inventory, owner: string): Inventory {
  return {
    ...former,
    ...inventory,
    writer: inventory.writer ?? former.writer,
    pending: former.pending ? { ...former.pending, ...inventory.pending } : inventory.pending,
    objects: { ...former.objects, ...inventory.objects },
    strays: { ...former.strays, ...inventory.strays },
    formerOwners: [...new Set([...inventory.formerOwners, ...former.formerOwners, owner])],
    installs: { ...former.installs, ...inventory.installs },
    charts: former.charts ? { ...former.charts, ...inventory.charts } : inventory.charts,
    suspension: laterSuspension(inventory.suspension, former.suspension),
  };
}

export function withObjects(inventory: Inventory, objects: readonly KubeObject[]): Inventory {
  return { ...inventory, objects: { ...inventory.objects, ...entriesFor(objects) } };
}

export function withoutObjects(inventory: Inventory, keys: readonly string[]): Inventory {
  const dropped = new Set(keys);
  const objects = Object.entries(inventory.objects).filter(([key]) => !dropped.has(key));
  // A stalled worker that may create any listed object may create these too.
  const until = inventory.strays[everyObject];
  const strays =
    until === undefined ? [] : keys.filter((key) => inventory.objects[key]).map((key) => [key, until]);
  return {
    ...inventory,
    objects: Object.fromEntries(objects),
    strays: { ...inventory.strays, ...Object.fromEntries(strays) },
  };
}

export function withStrays(inventory: Inventory, keys: readonly string[], now: number): Inventory {
  const strays = Object.fromEntries(keys.map((key) => [key, now + strayWatchMs]));
  return { ...inventory, strays: { ...strays, ...inventory.strays } };
}

export function withoutExpiredStrays(inventory: Inventory, now: number): Inventory {
  const strays = Object.entries(inventory.strays).filter(([, until]) => until > now);
  return { ...inventory, strays: Object.fromEntries(strays) };
}

/** Records the installs of `objects`, hooks among them, as finished, and forgets the others. */
export function withFinishedInstalls(inventory: Inventory, objects: readonly KubeObject[]): Inventory {
  const names = new Set(objects.map(({ origin }) => origin.install));
  const installs = [...names].map((name) => [
    name,
    isInstalled(inventory, name) ? inventory.installs[name] : {},
  ]);
  return { ...inventory, installs: Object.fromEntries(installs), hooksRanFor: hookedDigest(objects) };
}

export function isInstalled({ installs }: Inventory, install: string): boolean {
  return Object.hasOwn(installs, install);
}

/** Absent for an app without hooks, whose inventory then need not change along with its objects. */
export function hookedDigest(objects: readonly KubeObject[]): string | undefined {
  return objects.some(({ policy }) => policy.hook) ? publicDigest(objects) : undefined;
}

/** Without Secrets, since whoever may read ConfigMaps could test guesses against their digests. */
export function publicDigest(objects: readonly KubeObject[]): string {
  return contentDigest(objects.filter(({ identity }) => !isSecret(identity)));
}
