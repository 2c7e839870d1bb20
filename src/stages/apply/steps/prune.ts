import type { Inventory } from "../../../inventory/format.ts";
import { PermanentError } from "../../../model/errors.ts";
import { describeIdentity } from "../../../model/identity.ts";
import { valueAt } from "../../../model/json.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Unfinished } from "../checkpoint.ts";
import { mostDiffs } from "../diff/allowance.ts";
import { inParallel } from "../in-parallel.ts";
import { isShared } from "../object-kinds.ts";
import { appliedBy, managerEntries } from "../ownership/managed-fields.ts";
import {
  type ExistingObject,
  mayBeListedBySibling,
  readExisting,
  reasonToKeep,
  referencesTo,
} from "../plan/leftovers.ts";
import { refusalOfListed } from "../plan/limits.ts";
import { allAnswered } from "../refusals.ts";
import { isTerminating, preconditionsOf } from "./preconditions.ts";

export async function prune(run: ApplyRun, keys: string[], drain: boolean): Promise<Unfinished | undefined> {
  const [found, inventory] = [await readExisting(run, keys), run.inventory.current];
  // What has gone since the plan was made was pruned by a run that crashed, or went with another object.
  const present = new Set(found.map(({ key }) => key));
  const gone = await referencesTo(
    run,
    keys.filter((key) => !present.has(key) && !refusalOfListed(run, key)),
  );
  for (const ref of gone) run.outcomes.setAction(ref, "pruned");
  if (found.length === 0) return undefined;
  for (const { ref, live } of found) run.saw(ref, live);
  const standing = found.filter(({ live }) => !isTerminating(live)).map(({ ref }) => ref);
  const bodies = await run.readForDiff(standing.slice(0, mostDiffs));
  await run.beforeWriting(standing);
  await allAnswered(
    inParallel(found, async ({ key, ref }) => {
      await run.against(ref, async (live) => live && remove(run, { key, ref, live }, inventory));
      const body = bodies.get(key);
      if (body && run.outcomes.actionOn(ref) === "pruned") run.recordDiff(ref, body, undefined);
    }),
  );

  const pruned = found.filter(({ ref }) => run.outcomes.actionOn(ref) === "pruned").map(({ key }) => key);
  const lingering = await readExisting(run, pruned);
  for (const object of lingering) reportLingering(run, object, drain);
  const name = drain && lingering[0] && describeIdentity(lingering[0].ref.identity);
  if (!name) return undefined;
  return {
    reason: `${name} to be deleted`,
    rest: { kind: "prune", keys: lingering.map(({ key }) => key), drain },
    giveUp: (after) =>
      new PermanentError(
        `${name} is still being deleted after ${after}. See what its finalizers wait for, or go on without it with --no-wait.`,
      ),
  };
}

/** The deletion cannot be taken back, so the object counts as pruned, with a word that it is still there. */
function reportLingering(run: ApplyRun, { ref, live }: ExistingObject, isAwaited: boolean): void {
  if (!isTerminating(live)) return;
  const finalizers = valueAt(live, ["metadata", "finalizers"]);
  const holders = Array.isArray(finalizers) ? finalizers.join(" and ") : "";
  const state = `still being deleted${holders && `, held by the finalizer ${holders}`}`;
  run.outcomes.setAction(ref, "pruned", state);
  if (holders && !isAwaited) run.context.warn(`${describeIdentity(ref.identity)} is ${state}.`);
}

async function remove(
  run: ApplyRun,
  leftover: ExistingObject,
  inventory: Inventory | undefined,
): Promise<void> {
  const { ref, live } = leftover;
  const reason = await reasonToKeep(run, leftover, inventory);
  if (reason) {
    if (isShared(ref.identity)) await stopSharing(run, leftover);
    run.outcomes.setAction(ref, "kept", reason);
    return;
  }
  if (!isTerminating(live)) {
    await run.cluster.delete(ref, { preconditions: preconditionsOf(live), signal: run.signal });
  }
  run.outcomes.setAction(ref, "pruned");
}

/** Gives up the app's share and changes no field, so that the remaining apps may change or prune it. */
async function stopSharing(run: ApplyRun, { key, ref, live }: ExistingObject): Promise<void> {
  const options = { ...run.writing(ref), metadataOnly: true };
  const ours = appliedBy(live, options.manager);
  if (ours.length === 0 || (await mayBeListedBySibling(run, key))) return;
  const others = managerEntries(live).filter((entry) => !ours.includes(entry));
  // The API server takes an empty list for "no change", and this for "none".
  const managedFields = others.length > 0 ? others : [{}];
  await run.cluster.patch(ref, { metadata: { ...preconditionsOf(live), managedFields } }, options);
}
