import { isDeepStrictEqual } from "node:util";
import {
  decodeInventory,
  emptyInventory,
  encodeInventory,
  type Inventory,
  sourceDigest,
} from "../../../inventory/format.ts";
import { inventoryRef, listInventories, searchInventories } from "../../../inventory/inventory.ts";
import { isForbidden } from "../../../kube/errors.ts";
import type { ObjectRef } from "../../../kube/wire.ts";
import { PermanentError } from "../../../model/errors.ts";
import { type JsonMap, stringAt } from "../../../model/json.ts";
import { fetches } from "../../../model/kinds.ts";
import { laterSuspension } from "../../../model/suspension.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Address } from "../checkpoint.ts";
import { plannedAgainst, preconditionsOf } from "../steps/preconditions.ts";
import { withRelease } from "./helm-releases.ts";
import { inherit, withoutExpiredStrays } from "./listing.ts";
import { ownerName, ownerOf } from "./ownership.ts";

/** The inventories that the lane is giving up, and how it signed objects under each. */
export function formerInventories(address: Address): { ref: ObjectRef; owner: string }[] {
  const { app, namespace, leaving, wasUnnamed } = address;
  const places: Omit<Address, "leaving">[] = leaving.map((namespace) => ({ ...address, namespace }));
  if (wasUnnamed) places.push({ app, namespace });
  return places.map((place) => ({
    ref: inventoryRef(place, place.namespace),
    owner: ownerName(place, place.namespace),
  }));
}

/** The lane's inventory with all that it inherits from its former ones, and from Helm. */
export async function currentInventory(run: ApplyRun): Promise<Inventory | undefined> {
  const { address } = run;
  const here = await run.live(inventoryRef(address, address.namespace));
  let inventory = here && decodeInventory(here);
  for (const { ref, owner } of formerInventories(address)) {
    const former = await run.live(ref);
    if (former) inventory = inherit(inventory ?? emptyInventory(address), decodeInventory(former), owner);
  }
  // A rollback or a delete has the objects of an earlier deploy, whose takeover is over.
  const releases = fetches(run.context.deploy.kind) ? run.input?.releases : undefined;
  return releases ? releases.reduce(withRelease, inventory ?? emptyInventory(address)) : inventory;
}

/** The other namespaces that hold an inventory of this lane, because its namespace has changed. */
export async function findFormerHomes(run: ApplyRun): Promise<string[]> {
  const { address, memory, cluster, context, signal } = run;
  const { home } = memory;
  if (home && home.namespace !== address.namespace) {
    try {
      // Two kubeconfigs may give one name to different clusters, which the uid tells apart.
      const former = await run.live(inventoryRef(address, home.namespace));
      if (stringAt(former, ["metadata", "uid"]) === home.uid) return [home.namespace];
    } catch (error) {
      if (!isForbidden(error)) throw error;
      context.warn(
        `The app has left namespace ${home.namespace}, which these credentials cannot read. Remove what is there with "towline delete ${address.app} -n ${home.namespace}".`,
      );
    }
  }
  if (await run.live(inventoryRef(address, address.namespace))) return [];
  const found = await searchInventories(cluster, context.spec, signal);
  return found.map(({ namespace }) => namespace).filter((namespace) => namespace !== address.namespace);
}

/** Whether the app has just been given a target: it renders objects that it had here without one. */
export function wasUnnamed({ address }: ApplyRun, live: Iterable<JsonMap>): boolean {
  const unnamed = ownerName({ app: address.app }, address.namespace);
  return address.target !== undefined && [...live].some((object) => ownerOf(object) === unnamed);
}

/** For the kinds that render nothing: points the run at the inventory that there is, if there is one. */
export async function locateInventory(run: ApplyRun): Promise<void> {
  const { address, cluster, context, signal } = run;
  if (await run.live(inventoryRef(address, address.namespace))) return;
  if (isConfigured(run)) {
    address.namespace = (await findFormerHomes(run))[0] ?? address.namespace;
    return;
  }
  const { app } = context.spec;
  const [found, ...others] = await listInventories(cluster, { app, namespace: address.namespace }, signal);
  if (found && others.length > 0) {
    const targets = [found, ...others].map(({ inventory }) => inventory.target ?? "one without a name");
    throw new PermanentError(
      `${app} is in namespace ${address.namespace} for several targets: ${targets.join(", ")}. Name the app and its target in a config, and use --target.`,
    );
  }
  if (found) address.target = found.inventory.target;
}

/** Without a config, the app is known only by its name and namespace. */
export function isConfigured({ context: { spec } }: ApplyRun): boolean {
  return spec.source !== undefined || spec.installs.length > 0;
}

/** Writes the inventory if `change`, or a later suspension, makes it differ. */
export async function updateInventory(
  run: ApplyRun,
  change: (inventory: Inventory) => Inventory,
): Promise<void> {
  const { address, cluster, context } = run;
  const ref = inventoryRef(address, address.namespace);
  await run.against(ref, async (live) => {
    const changed = change((await currentInventory(run)) ?? emptyInventory(address));
    const next = {
      ...changed,
      suspension: laterSuspension(changed.suspension, await context.lane.suspension()),
    };
    let stored = live;
    if (!live || !isDeepStrictEqual(decodeInventory(live), JSON.parse(JSON.stringify(next)))) {
      // These two are brought up to date along with a write, but are no reason for one.
      const fresh = { ...withoutExpiredStrays(next, context.now()), source: sourceDigest(context.spec) };
      const body = encodeInventory(fresh, address.namespace);
      await run.beforeWriting([ref]);
      stored = run.saw(ref, (await cluster.apply(plannedAgainst(body, live), run.writing(ref))).body);
    }
    run.memory.home = { namespace: address.namespace, uid: stringAt(stored, ["metadata", "uid"]) ?? "" };
  });
}

export async function deleteInventory(run: ApplyRun, ref: ObjectRef): Promise<void> {
  await run.against(ref, async (live) => {
    if (!live) return;
    await run.beforeWriting([ref]);
    await run.cluster.delete(ref, { preconditions: preconditionsOf(live), signal: run.signal });
    run.saw(ref, undefined);
  });
}

/** Holds no lane and needs none: whichever write comes second has read the first. */
export async function copySuspension(run: ApplyRun): Promise<void> {
  const { address, cluster, context } = run;
  const ref = inventoryRef(address, address.namespace);
  await run.against(ref, async (live) => {
    // A lane's first deploy writes the suspension along with the rest.
    if (!live) return;
    const inventory = decodeInventory(live);
    const suspension = laterSuspension(inventory.suspension, await context.lane.suspension());
    if (suspension === inventory.suspension) return;
    const body = encodeInventory({ ...inventory, suspension }, address.namespace);
    await cluster.apply(plannedAgainst(body, live), run.writing(ref));
  });
}
