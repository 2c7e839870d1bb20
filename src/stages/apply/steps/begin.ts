import { withBegunBundles } from "../../../inventory/bundles.ts";
import type { Inventory } from "../../../inventory/format.ts";
import type { ApplyRun } from "../apply-run.ts";
import { beginsReuse, withBegunCharts } from "../charts/records.ts";
import { extendChartSecret } from "../charts/secret.ts";
import type { Plan } from "../checkpoint.ts";
import { checkPlanIsConfined } from "../history/confinement.ts";
import { vouchesForRevision } from "../history/keep.ts";
import { withObjects } from "../ownership/listing.ts";
import { stampThreatened } from "../ownership/stamp.ts";
import { taken, takesInventory } from "../ownership/writer.ts";
import { inheritClocks } from "./clocks.ts";

const writingSteps = ["write", "hook", "discard", "prune", "unlist"];

/** Plans, passes the gates and, if there is anything to do, takes the inventory. */
export async function begin(run: ApplyRun, makePlan: () => Promise<Plan>): Promise<Plan> {
  const { context, fence, inventory } = run;
  const makeConfinedPlan = async (): Promise<Plan> => {
    const made = await makePlan();
    await checkPlanIsConfined(run, made.steps);
    return made;
  };
  let plan = await makeConfinedPlan();
  const writer = inventory.stored?.writer;
  const change = (found: Inventory): Inventory => (lists(plan) ? listed(run, plan, found) : found);
  const hasWork =
    plan.steps.some(({ kind }) => writingSteps.includes(kind)) ||
    beginsReuse(run, inventory.current) ||
    vouchesForRevision(run) ||
    (lists(plan) && (writer?.finished === false || fence.hasInherited || inventory.differsAfter(change)));

  // Only now, so that a deploy whose plan is refused has superseded no other.
  const takesOver = await context.beginWriting({
    found: writer,
    takes: hasWork && takesInventory(run),
  });
  inheritClocks(run, takesOver);
  if (!hasWork) return plan;
  if (fence.threats.length > 0) {
    await inventory.update((found) => taken(run, found), { once: true });
    await stampThreatened(run);
    run.forgetWhatItSaw();
    plan = await makeConfinedPlan();
  }
  await extendChartSecret(run);
  // The inventory was read before the objects. If it is still the same, no other deploy has changed them since.
  await fence.announce(plan.steps, (found) => withBegunCharts(run, plan.steps, change(found)), {
    once: true,
  });
  return plan;
}

function lists({ steps }: Plan): boolean {
  return steps.some(({ kind }) => kind === "list");
}

/** Stored before the first write, so that a crash leaves nothing unlisted. */
export function listed(
  { objects, input, context }: ApplyRun,
  { steps }: Plan,
  inventory: Inventory,
): Inventory {
  return {
    ...withBegunBundles(withObjects(inventory, objects), input?.bundles),
    firstDeploy: inventory.firstDeploy ?? context.deploy.id,
    // Already now, or a push that supersedes this deploy would undo them.
    overrides: input?.overrides ?? inventory.overrides,
    hooksRanFor: steps.some(({ kind }) => kind === "hook") ? undefined : inventory.hooksRanFor,
  };
}
