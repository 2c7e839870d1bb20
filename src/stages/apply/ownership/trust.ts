import { type Inventory, recordsDeletion } from "../../../inventory/format.ts";
import { readInventory } from "../../../inventory/inventory.ts";
import { parseOwner } from "../../../inventory/signature.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { RunState } from "../run-state.ts";

/**
 * Whoever has rights in an inventory's namespace can edit it. Listing an object does no harm, since only one with
 * the lane's signature is pruned. This takes away the two ways to claim objects that lack it.
 */
export async function withoutForeignClaims(run: RunState, inventory: Inventory): Promise<Inventory> {
  const { address, context } = run;
  const owners = await Promise.all(
    inventory.formerOwners.map(async (owner) => ((await wasThisLane(run, owner)) ? [owner] : [])),
  );
  const own = [
    address.namespace,
    ...address.leaving,
    ...context.spec.installs.map(({ namespace }) => namespace),
  ];
  const foreign = Object.entries(inventory.objects).flatMap(([key, { release, ...entry }]) =>
    release === undefined || own.includes(release.split("/")[0]) ? [] : [[key, entry]],
  );
  const objects =
    foreign.length > 0 ? { ...inventory.objects, ...Object.fromEntries(foreign) } : inventory.objects;
  return { ...inventory, objects, formerOwners: owners.flat() };
}

/** A move takes the former inventory away, so a signature that still has one is another copy's. */
async function wasThisLane({ address, cluster, signal }: RunState, owner: string): Promise<boolean> {
  const { namespace, ...lane } = parseOwner(owner);
  if (lane.app !== address.app || (lane.target ?? address.target) !== address.target) return false;
  try {
    const there = await readInventory(cluster, lane, namespace, signal);
    return !there || recordsDeletion(there);
  } catch (error) {
    // An inventory that may not be read may well be there.
    if (error instanceof PermanentError) return false;
    throw error;
  }
}
