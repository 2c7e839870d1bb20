import type { Cluster } from "../kube/cluster.ts";
import { isForbidden } from "../kube/errors.ts";
import { type ObjectRef, refOf } from "../kube/wire.ts";
import { PermanentError } from "../model/errors.ts";
import { identityKey } from "../model/identity.ts";
import type { JsonMap } from "../model/json.ts";
import {
  decodeInventory,
  type Inventory,
  type InventoryLane,
  inventoryIdentity,
  inventoryLabel,
  recordsDeletion,
  slug,
} from "./format.ts";
import { ownerOf } from "./signature.ts";

export interface StoredInventory {
  inventory: Inventory;
  namespace: string;
}

export function inventoryRef(lane: InventoryLane, namespace: string): ObjectRef {
  return { apiVersion: "v1", identity: inventoryIdentity(lane, namespace) };
}

export async function readInventory(
  cluster: Cluster,
  lane: InventoryLane,
  namespace: string,
  signal?: AbortSignal,
): Promise<Inventory | undefined> {
  const configMap = await cluster.get(inventoryRef(lane, namespace), { signal });
  return configMap && decodeInventory(configMap);
}

/**
 * The inventories with this lane's name in any namespace. Nothing if the credentials may not search. Anyone with rights
 * in one namespace can make such a thing, so it proves nothing.
 */
export async function searchInventories(
  cluster: Cluster,
  lane: InventoryLane,
  signal?: AbortSignal,
): Promise<StoredInventory[] | undefined> {
  try {
    // Every first deploy asks, so the cost must not grow with the cluster.
    const fieldSelector = `metadata.name=${inventoryIdentity(lane, "").name}`;
    const options = { labelSelector: inventoryLabel, fieldSelector, cached: true, signal };
    return (await cluster.list({ apiVersion: "v1", kind: "ConfigMap" }, options)).flatMap(ofDeployedApp);
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

/** Of the apps that are deployed. A ConfigMap that only looks like an inventory is left out. */
export async function listInventories(
  cluster: Cluster,
  { app, namespace }: { app?: string; namespace?: string },
  signal?: AbortSignal,
): Promise<StoredInventory[]> {
  const labelSelector = app === undefined ? inventoryLabel : `${inventoryLabel}=${slug(app)}`;
  const collection = { apiVersion: "v1", kind: "ConfigMap", namespace };
  return (await cluster.list(collection, { labelSelector, signal })).flatMap(ofDeployedApp);
}

function ofDeployedApp(configMap: JsonMap): StoredInventory[] {
  const { identity } = refOf(configMap);
  const { namespace } = identity;
  try {
    const inventory = decodeInventory(configMap);
    const isNamedRight = identityKey(inventoryIdentity(inventory, namespace)) === identityKey(identity);
    // One with an owner has come from some app's source.
    return isNamedRight && !ownerOf(configMap) && !recordsDeletion(inventory)
      ? [{ inventory, namespace }]
      : [];
  } catch (error) {
    // Its own lane's deploys report it. It must not fail those of every other.
    if (error instanceof PermanentError) return [];
    throw error;
  }
}
