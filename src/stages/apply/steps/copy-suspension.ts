import { decodeInventory, encodeInventory } from "../../../inventory/format.ts";
import { laterSuspension } from "../../../model/suspension.ts";
import type { ApplyRun } from "../apply-run.ts";
import { plannedAgainst } from "./preconditions.ts";

/** Holds no lane and needs none: whichever write comes second has read the first. */
export async function copySuspension(run: ApplyRun): Promise<void> {
  const { address, cluster, context } = run;
  const { ref } = run.inventory;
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
