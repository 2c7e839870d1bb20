import { type Inventory, inventoryIdentity, parseIdentityKey } from "../../../inventory/format.ts";
import { listInventories, type StoredInventory } from "../../../inventory/inventory.ts";
import { describeOwner, ownerName, ownerOf } from "../../../inventory/signature.ts";
import type { Cluster } from "../../../kube/cluster.ts";
import { isForbidden } from "../../../kube/errors.ts";
import type { ObjectRef } from "../../../kube/wire.ts";
import { isToolObject } from "../../../model/former-tools.ts";
import { describeIdentity, type Identity, identityKey } from "../../../model/identity.ts";
import { type JsonMap, stringAt } from "../../../model/json.ts";
import { refusalOfObject } from "../../../model/team.ts";
import { limitsOf } from "../../limits.ts";
import type { ApplyRun } from "../apply-run.ts";
import { holdsData, isNamespace, isShared } from "../object-kinds.ts";
import { isOurs } from "../ownership/claims.ts";
import { formerInventories } from "../ownership/former-inventories.ts";
import { keepMarkOf } from "../ownership/former-tools.ts";
import { appliedBy } from "../ownership/managed-fields.ts";
import { managerFor, sharersOf } from "../ownership/ownership.ts";
import { refusalOfListed } from "./limits.ts";

export interface ExistingObject {
  key: string;
  ref: ObjectRef;
  /** Its metadata. */
  live: JsonMap;
}

/** An object whose kind is no longer served is gone, and has no reference. */
export async function referencesTo(
  { cluster, signal }: ApplyRun,
  keys: readonly string[],
): Promise<ObjectRef[]> {
  const served = keys.map(parseIdentityKey).map(async (identity): Promise<ObjectRef[]> => {
    const resource = await cluster.preferredResource(identity.group, identity.kind, signal);
    return resource ? [{ identity, apiVersion: resource.apiVersion }] : [];
  });
  return (await Promise.all(served)).flat();
}

/** Those of the keys whose objects are in the cluster now, and within the app's limits. */
export function readExisting(run: ApplyRun, keys: readonly string[]): Promise<ExistingObject[]> {
  return readExistingIn(
    run.cluster,
    run,
    keys.filter((key) => !refusalOfListed(run, key)),
  );
}

async function readExistingIn(
  cluster: Cluster,
  run: ApplyRun,
  keys: readonly string[],
): Promise<ExistingObject[]> {
  const refs = await referencesTo(run, keys);
  const found = await cluster.readMany(refs, { metadataOnly: true, signal: run.signal });
  return refs.flatMap((ref) => {
    const key = identityKey(ref.identity);
    const live = found.get(key);
    return live ? [{ key, ref, live }] : [];
  });
}

/** Why an object that has left the app stays in the cluster. `undefined` means that it is pruned. */
export async function reasonToKeep(
  run: ApplyRun,
  { key, ref, live }: ExistingObject,
  inventory: Inventory | undefined,
): Promise<string | undefined> {
  if (!isOurs(run, ref, live, inventory)) {
    const owner = ownerOf(live);
    return owner ? `it now belongs to ${describeOwner(owner)}` : "it is no longer this app's";
  }
  if (run.input?.objects.some(({ identity, policy }) => policy.unmanaged && identityKey(identity) === key))
    return "its manifest is marked not to be reconciled";
  // Deleting a HelmRelease would have a live Flux uninstall it.
  if (run.context.spec.replaces && isToolObject(ref.identity, live)) return "it is Flux's or Argo CD's own";
  const deleting = run.context.deploy.kind.purpose === "removal";
  const protection = protectionOf(ref.identity, live, inventory?.objects[key]?.keep === true, deleting);
  if (protection || !isShared(ref.identity)) return protection;
  const sharers = sharersOf(live, run.address.app);
  if (sharers.length > 0) return `the app ${sharers.join(" and ")} has it too`;
  return orIfForbidden("these credentials cannot tell whether another app uses it", async () => {
    if (await isListedBySibling(run, key)) return "another target of the app has it too";
    const dependant = await dependantOf(run, ref.identity);
    if (!dependant) return undefined;
    const isHidden = refusalOfObject(limitsOf(run.context), dependant) !== undefined;
    return `${isHidden ? "an object that is still in use" : describeIdentity(dependant)} would be deleted with it`;
  });
}

/** What the credentials may not see is not therefore absent. */
async function orIfForbidden<T>(answer: T, ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    if (isForbidden(error)) return answer;
    throw error;
  }
}

/** The live annotations count as well as the deployed ones, so that an operator can save an object by hand. */
function protectionOf(
  identity: Identity,
  live: JsonMap,
  deployedAsKept: boolean,
  deleting: boolean,
): string | undefined {
  const released = pruneSetting(live) === "enabled" || (pruneSetting(live) === "on-delete" && deleting);
  const mark = released ? keepMarkOf(live) : protectingMark(live);
  if (mark) return `it is marked ${mark}`;
  if (released) return undefined;
  if (holdsData(identity)) return "it may hold data, and is not annotated towline.dev/prune: enabled";
  return deployedAsKept ? "it was deployed to be kept" : undefined;
}

/** The mark, Towline's own or another tool's, that keeps a live object while its app stands. */
export function protectingMark(live: JsonMap): string | undefined {
  const setting = pruneSetting(live) ?? "enabled";
  return keepMarkOf(live) ?? (setting === "enabled" ? undefined : `towline.dev/prune: ${setting}`);
}

function pruneSetting(live: JsonMap): string | undefined {
  return stringAt(live, ["metadata", "annotations", "towline.dev/prune"])?.trim().toLowerCase();
}

/** An object of this app or another that is to stay, and that deleting this Namespace or CRD would delete. */
async function dependantOf(run: ApplyRun, shared: Identity): Promise<Identity | undefined> {
  const { address, context } = run;
  const own = [
    ...run.objects.map(({ identity }) => identity),
    ...run.outcomes.kept,
    ...(context.deploy.kind.purpose === "removal" ? [] : [inventoryIdentity(address, address.namespace)]),
  ];
  const [first] = await deletedWith(run, shared, own);
  if (first) return first;
  for (const { inventory, namespace } of await otherInventories(run, {})) {
    if (isNamespace(shared) && namespace === shared.name) return inventoryIdentity(inventory, namespace);
    const listed = await deletedWith(run, shared, Object.keys(inventory.objects).map(parseIdentityKey));
    // An inventory may list anything, so the object has to confirm it.
    const confirmed = (await readExistingIn(run.cluster.within([]), run, listed.map(identityKey))).find(
      ({ ref, live }) =>
        isShared(ref.identity)
          ? appliedBy(live, managerFor(ref.identity, inventory.app)).length > 0
          : [ownerName(inventory, namespace), ...inventory.formerOwners, undefined].includes(ownerOf(live)),
    );
    if (confirmed) return confirmed.ref.identity;
  }
  return undefined;
}

/** Those of `objects` that would go with this Namespace or CRD. */
async function deletedWith(
  { cluster, signal }: ApplyRun,
  shared: Identity,
  objects: readonly Identity[],
): Promise<Identity[]> {
  const goes = async (identity: Identity): Promise<boolean> => {
    if (identityKey(identity) === identityKey(shared)) return true;
    if (isNamespace(shared)) return identity.namespace === shared.name;
    if (!shared.name.endsWith(`.${identity.group}`)) return false;
    const resource = await cluster.preferredResource(identity.group, identity.kind, signal);
    return shared.name === `${resource?.plural}.${identity.group}`;
  };
  const answers = await Promise.all(objects.map(goes));
  return objects.filter((_, at) => answers[at]);
}

export function mayBeListedBySibling(run: ApplyRun, key: string): Promise<boolean> {
  return orIfForbidden(true, () => isListedBySibling(run, key));
}

/** Whether another target or copy of this app lists a shared object, and so applies it as the same manager. */
async function isListedBySibling(run: ApplyRun, key: string): Promise<boolean> {
  const siblings = await otherInventories(run, { app: run.address.app });
  return siblings.some(({ inventory }) => key in inventory.objects);
}

/** Also those beyond the app's limits, whose objects must not go with one of its own. */
async function otherInventories(
  { address, cluster, signal, owner }: ApplyRun,
  filter: { app?: string },
): Promise<StoredInventory[]> {
  const ours = [owner, ...formerInventories(address).map((former) => former.owner)];
  const all = await listInventories(cluster.within([]), filter, signal);
  return all.filter(({ inventory, namespace }) => !ours.includes(ownerName(inventory, namespace)));
}
