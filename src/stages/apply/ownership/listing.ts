import type { Inventory, InventoryEntry } from "../../../inventory/format.ts";
import type { KubeObject } from "../../../model/object.ts";
import { laterSuspension } from "../../../model/suspension.ts";
import { isSecret } from "../object-kinds.ts";
import { contentDigest } from "../plan/fingerprint.ts";
import { keyOf } from "../plan/plan.ts";

// How the inventory changes over a deploy.

/** How long a stalled worker is expected to wake up again, at most. */
const strayWatchMs = 24 * 3_600_000;

/** Takes in the inventory of a namespace that the lane is leaving, where it signed objects as `owner`. */
export function inherit(inventory: Inventory, former: Inventory, owner: string): Inventory {
  return {
    ...former,
    ...inventory,
    objects: { ...former.objects, ...inventory.objects },
    strays: { ...former.strays, ...inventory.strays },
    formerOwners: [...new Set([...inventory.formerOwners, ...former.formerOwners, owner])],
    installs: { ...former.installs, ...inventory.installs },
    suspension: laterSuspension(inventory.suspension, former.suspension),
  };
}

export function withObjects(inventory: Inventory, objects: readonly KubeObject[]): Inventory {
  const entries = objects.map((object): [string, InventoryEntry] => {
    const { wave, keep } = object.policy;
    return [keyOf(object), { ...(wave !== 0 && { wave }), ...(keep && { keep }) }];
  });
  return { ...inventory, objects: { ...inventory.objects, ...Object.fromEntries(entries) } };
}

export function withoutObjects(inventory: Inventory, keys: readonly string[]): Inventory {
  const dropped = new Set(keys);
  const objects = Object.entries(inventory.objects).filter(([key]) => !dropped.has(key));
  return { ...inventory, objects: Object.fromEntries(objects) };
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
  if (!objects.some(({ policy }) => policy.hook)) return undefined;
  // Whoever may read ConfigMaps could test guesses against a Secret's digest.
  return contentDigest(objects.filter(({ identity }) => !isSecret(identity)));
}
