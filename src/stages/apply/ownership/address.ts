import { listInventories, searchInventories } from "../../../inventory/inventory.ts";
import { ownerName, ownerOf } from "../../../inventory/signature.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import { findFormerHome, namesakesOf } from "../../find-inventory.ts";
import type { ApplyRun } from "../apply-run.ts";

/** For the kinds that bring objects: reads the inventory, along with that of a namespace that the app leaves. */
export async function openInventory(run: ApplyRun): Promise<void> {
  const { address, context, memory, inventory } = run;
  const { app, namespace } = address;
  const former = await findFormerHome(context, namespace, memory.home);
  address.leaving = former === undefined ? [] : [former];
  await inventory.read();
  if (former === undefined) return;
  context.warn(
    `${app} moves from namespace ${former} to ${namespace}, and does not stay in both. A second copy needs a name or a target of its own.`,
  );
}

export async function warnOfNamesakes({ address, context }: ApplyRun): Promise<void> {
  const others = await namesakesOf(context, address.namespace);
  if (!others?.length) return;
  context.warn(
    `An app named ${address.app} is in namespace ${others.join(", ")} too, and stays there. If this one is to replace it, deploy with --move.`,
  );
}

/** For an app of which nothing is left here: where another install, or a Redis that is lost, has moved it. */
export async function describeMoveAway({
  address,
  cluster,
  inventory,
  owner,
  signal,
}: ApplyRun): Promise<string | undefined> {
  const namesakes = inventory.current ? [] : await searchInventories(cluster.within([]), address, signal);
  const heir = namesakes?.find((other) => other.inventory.formerOwners.includes(owner));
  return heir && `A later deploy has moved ${address.app} to namespace ${heir.namespace}`;
}

/** Whether the app has just been given a target: it renders objects that it had here without one. */
export function wasUnnamed({ address }: ApplyRun, live: Iterable<JsonMap>): boolean {
  const unnamed = ownerName({ app: address.app }, address.namespace);
  return address.target !== undefined && [...live].some((object) => ownerOf(object) === unnamed);
}

/** For the kinds that render nothing: reads the inventory that there is, if there is one. */
export async function locateInventory(run: ApplyRun): Promise<void> {
  const { address, context, inventory, memory } = run;
  await inventory.read();
  if (inventory.current) return;
  const found = isConfigured(run)
    ? { namespace: (await findFormerHome(context, address.namespace, memory.home)) ?? address.namespace }
    : { target: (await targetInNamespace(run)) ?? address.target };
  if (found.namespace === address.namespace || ("target" in found && found.target === address.target)) return;
  Object.assign(address, found);
  await inventory.read();
}

async function targetInNamespace({ address, cluster, signal }: ApplyRun): Promise<string | undefined> {
  const { app, namespace } = address;
  const found = await listInventories(cluster, { app, namespace }, signal);
  if (found.length <= 1) return found[0]?.inventory.target;
  const targets = found.map(({ inventory }) => inventory.target ?? "one without a name");
  throw new PermanentError(
    `${app} is in namespace ${namespace} for several targets: ${targets.join(", ")}. Name the app and its target in a config, and use --target.`,
  );
}

/** Without a config, the app is known only by its name and namespace. */
export function isConfigured({ context: { spec } }: ApplyRun): boolean {
  return spec.source !== undefined || spec.installs.length > 0;
}
