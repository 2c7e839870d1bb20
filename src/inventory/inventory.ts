import type { Cluster } from "../kube/cluster.ts";
import { isForbidden } from "../kube/errors.ts";
import { type ObjectRef, refOf } from "../kube/wire.ts";
import type { JsonMap } from "../model/json.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import {
  decodeInventory,
  type Inventory,
  type InventoryLane,
  inventoryIdentity,
  inventoryLabel,
  inventoryLane,
  slug,
  sourceDigest,
} from "./format.ts";

export interface StoredInventory {
  inventory: Inventory;
  namespace: string;
}

export function inventoryRef(lane: InventoryLane, namespace: string): ObjectRef {
  return { apiVersion: "v1", identity: inventoryIdentity(lane, namespace) };
}

/** The lane's inventory: the one in `namespace`, else the one in a namespace that the app is leaving. */
export async function findInventory(
  cluster: Cluster,
  spec: AppSpec,
  namespace: string,
  signal?: AbortSignal,
): Promise<Inventory | undefined> {
  const here = await readInventory(cluster, inventoryLane(spec), namespace, signal);
  return (here ?? (await searchInventories(cluster, spec, signal))[0])?.inventory;
}

async function readInventory(
  cluster: Cluster,
  lane: InventoryLane,
  namespace: string,
  signal?: AbortSignal,
): Promise<StoredInventory | undefined> {
  const configMap = await cluster.get(inventoryRef(lane, namespace), { signal });
  return configMap && storedInventory(configMap);
}

/**
 * The lane's inventories in any namespace, as far as the credentials can see. Names alone do not prove
 * that one is this lane's, since another team may use the same: it must come from the same source too.
 */
export async function searchInventories(
  cluster: Cluster,
  spec: AppSpec,
  signal?: AbortSignal,
): Promise<StoredInventory[]> {
  // Without a named target, the same app in another namespace may well be a colleague's copy.
  if (spec.implicitTarget) return [];
  try {
    // Every first deploy asks, so the cost must not grow with the cluster.
    const fieldSelector = `metadata.name=${inventoryIdentity(inventoryLane(spec), "").name}`;
    const options = { labelSelector: inventoryLabel, fieldSelector, cached: true, signal };
    const found = await cluster.list({ apiVersion: "v1", kind: "ConfigMap" }, options);
    return found.map(storedInventory).filter(({ inventory }) => inventory.source === sourceDigest(spec));
  } catch (error) {
    if (isForbidden(error)) return [];
    throw error;
  }
}

export async function listInventories(
  cluster: Cluster,
  { app, namespace }: { app?: string; namespace?: string },
  signal?: AbortSignal,
): Promise<StoredInventory[]> {
  const labelSelector = app === undefined ? inventoryLabel : `${inventoryLabel}=${slug(app)}`;
  const collection = { apiVersion: "v1", kind: "ConfigMap", namespace };
  return (await cluster.list(collection, { labelSelector, signal })).map(storedInventory);
}

function storedInventory(configMap: JsonMap): StoredInventory {
  return { inventory: decodeInventory(configMap), namespace: refOf(configMap).identity.namespace };
}
