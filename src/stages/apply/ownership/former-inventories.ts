import { inventoryRef } from "../../../inventory/inventory.ts";
import { ownerName } from "../../../inventory/signature.ts";
import type { ObjectRef } from "../../../kube/wire.ts";
import type { Address } from "../checkpoint.ts";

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
