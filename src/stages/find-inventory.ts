import { z } from "zod";
import { readChartSecret } from "../inventory/chart-secret.ts";
import {
  decodeInventory,
  emptyInventory,
  entriesFor,
  Inventory,
  type InventoryLane,
  inventoryLane,
  recordsDeletion,
} from "../inventory/format.ts";
import { inventoryRef, readInventory, searchInventories } from "../inventory/inventory.ts";
import { ownerName, ownerOf } from "../inventory/signature.ts";
import { isForbidden } from "../kube/errors.ts";
import type { ChartSecret } from "../model/chart.ts";
import { PermanentError } from "../model/errors.ts";
import { stringAt } from "../model/json.ts";
import { allows, named } from "../model/team.ts";
import { limitsOf } from "./limits.ts";
import type { StageContext } from "./stage.ts";

// Where a lane's inventory is to be had, for all stages: in its namespace, in one that it leaves, or from Redis.

/** The inventory as apply last saw it. */
export const Home = z.object({
  namespace: z.string(),
  uid: z.string(),
  /** What no release tells, to rebuild it with. */
  facts: Inventory.pick({
    firstDeploy: true,
    formerOwners: true,
    installs: true,
    charts: true,
    hooksRanFor: true,
    writer: true,
    release: true,
    rejected: true,
  })
    .strip()
    .optional(),
});
export type Home = z.infer<typeof Home>;

export const applyNote = "apply";
/** A copy of the key in the lane's `ChartSecret`, for credentials that may not keep Secrets. */
export const chartKeyNote = "chart-key";
const Remembered = z.object({ home: Home.optional(), fingerprints: z.record(z.string(), z.unknown()) });

/** The inventory that a deploy to `namespace` goes on from. */
export async function findInventory(
  context: StageContext,
  namespace: string,
): Promise<Inventory | undefined> {
  const [cluster, lane] = [await context.cluster(), inventoryLane(context.spec)];
  const here = await readInventory(cluster, lane, namespace, context.signal);
  if (here && !recordsDeletion(here)) return here;
  const former = await findFormerHome(
    context,
    namespace,
    (await context.lane.read(applyNote, Remembered))?.home,
  );
  if (former !== undefined) return readInventory(cluster, lane, former, context.signal);
  return here ?? rebuildInventory(context, lane, namespace);
}

/** The Secret that goes with that inventory. */
export async function findChartSecret(
  context: StageContext,
  namespace: string,
): Promise<ChartSecret | undefined> {
  const [cluster, lane] = [await context.cluster(), inventoryLane(context.spec)];
  const here = await readChartSecret(cluster, { ...lane, namespace }, context.signal);
  if (here || (await readInventory(cluster, lane, namespace, context.signal))?.charts) return here;
  const home = (await context.lane.read(applyNote, Remembered))?.home;
  const former = await findFormerHome(context, namespace, home);
  return former === undefined
    ? undefined
    : readChartSecret(cluster, { ...lane, namespace: former }, context.signal);
}

/** The namespace that the app moves from. Only the lane's own note, or a person's `move`, can name one. */
export async function findFormerHome(
  context: StageContext,
  namespace: string,
  home: Home | undefined,
): Promise<string | undefined> {
  const { spec, deploy, signal } = context;
  const [cluster, lane] = [await context.cluster(), inventoryLane(spec)];
  // Two first deploys, to two namespaces, may have chosen one lane at the same moment.
  const staysPut = spec.copyOf && deploy.kind.purpose === "source" && !deploy.options.move;
  if (home && home.namespace !== namespace && !staysPut) {
    try {
      // Two kubeconfigs may give one name to different clusters, which the uid tells apart.
      const former = await cluster.get(inventoryRef(lane, home.namespace), { signal });
      const isSame = former && stringAt(former, ["metadata", "uid"]) === home.uid;
      if (isSame && !recordsDeletion(decodeInventory(former))) return home.namespace;
    } catch (error) {
      if (!isForbidden(error)) throw error;
      context.warn(
        `The app has left namespace ${home.namespace}, which these credentials cannot read. Remove what is there with "towline delete ${spec.app} -n ${home.namespace}".`,
      );
    }
  }
  if (!deploy.options.move) return undefined;
  const others = await namesakesOf(context, namespace);
  if (!others) {
    throw new PermanentError(
      `--move needs the right to list ConfigMaps in all namespaces, to find where ${spec.app} is. Deploy without it, and remove the old copy with "towline delete ${spec.app} -n NAMESPACE".`,
    );
  }
  if (others.length === 0)
    context.warn(`No other namespace was found to have ${spec.app}, so nothing moves.`);
  if (others.length <= 1) return others[0];
  throw new PermanentError(
    `${spec.app} is in the namespaces ${others.join(", ")}, so --move cannot tell which to leave. Deploy without it, and remove the old copy with "towline delete ${spec.app} -n NAMESPACE".`,
  );
}

/** The other namespaces, within the app's limits, that have an inventory of this lane's name. Nothing if that cannot be told. */
export async function namesakesOf(context: StageContext, namespace: string): Promise<string[] | undefined> {
  const cluster = (await context.cluster()).within([]);
  const found = await searchInventories(cluster, inventoryLane(context.spec), context.signal);
  const isAllowed = (other: string): boolean =>
    limitsOf(context).every(({ namespaces }) => allows(namespaces, named(other)));
  return found?.map((one) => one.namespace).filter((other) => other !== namespace && isAllowed(other));
}

/** For an inventory that someone has deleted: what it must have listed. Nothing if the app has gone too. */
export async function rebuildInventory(
  context: StageContext,
  lane: InventoryLane,
  namespace: string,
): Promise<Inventory | undefined> {
  const release = await context.lane.lastRelease();
  if (release?.namespace !== namespace) return undefined;
  const objects = release.objects.filter(({ policy }) => !policy.hook);
  const [live, note] = await Promise.all([
    (await context.cluster()).readMany(objects, { metadataOnly: true, signal: context.signal }),
    context.lane.read(applyNote, Remembered),
  ]);
  const survivors = [...live.values()].filter((object) => ownerOf(object) === ownerName(lane, namespace));
  if (survivors.length === 0) return undefined;

  // A deploy that failed after the release may have written more.
  const written = Object.fromEntries(Object.keys(note?.fingerprints ?? {}).map((key) => [key, {}]));
  const listed = { ...emptyInventory(lane), objects: { ...written, ...entriesFor(objects) } };
  const hasLostNamespace =
    objects.some(({ identity }) => identity.namespace === namespace) &&
    survivors.every((object) => stringAt(object, ["metadata", "namespace"]) !== namespace);
  // What the install hooks did has gone with the namespace, so this is a first install again.
  if (hasLostNamespace) return listed;
  const installs = Object.fromEntries(release.objects.map(({ origin }) => [origin.install, {}]));
  return { ...listed, installs, overrides: release.overrides, ...note?.home?.facts };
}
