import { changeCharts, chartRecord, running } from "../../../inventory/charts.ts";
import type { Inventory } from "../../../inventory/format.ts";
import { PermanentError } from "../../../model/errors.ts";
import { fetches } from "../../../model/kinds.ts";
import { isInstalled } from "../ownership/listing.ts";
import { takesInventory } from "../ownership/writer.ts";
import type { Step } from "../plan/plan.ts";
import type { RunState } from "../run-state.ts";

// What a deploy records of its charts in the inventory.

/** Stored before the first write, so that a deploy that fails has used up its numbers, as under Helm. */
export function withBegunCharts(run: RunState, steps: readonly Step[], inventory: Inventory): Inventory {
  const { input, context } = run;
  if (!input || !takesInventory(run) || context.deploy.kind.purpose === "removal") return inventory;
  const written = writtenInstalls(run, steps);
  const charts = new Map(input.charts?.map(({ install, revision }) => [install, revision]));
  return changeCharts(inventory, [...charts.keys()], (install, record) => {
    // A release from before revisions were counted saw a 1.
    const revision = charts.get(install) ?? { number: 1 };
    // Without a digest of its inputs, only a write tells that a chart has changed.
    const isUncounted =
      isInstalled(inventory, install) && !input.releases?.some((one) => one.install === install);
    const before = record ?? (isUncounted ? { running: { number: 1 }, released: { number: 1 } } : undefined);
    const counted = revision.inputs || written.has(install) ? running(before, revision) : record;
    return reusesValues(run, install) ? { running: revision, ...counted, reusesValues: true } : counted;
  });
}

/** Reused values are given up only by a deploy that has succeeded without them. */
export function withFinishedCharts(run: RunState, inventory: Inventory): Inventory {
  const isRendered = fetches(run.context.deploy.kind);
  const isWriter = inventory.writer?.deploy === run.context.deploy.id;
  return changeCharts(inventory, [], (install, found) => {
    const record = found && isWriter ? { ...found, released: found.running } : found;
    if (!record || !isRendered) return record;
    if (!isInstalled(inventory, install)) return undefined;
    return run.context.deploy.options.resetValues ? { ...record, reusesValues: undefined } : record;
  });
}

/** Whether the deploy is the first to reuse some release's values, which it must keep even if no object changes. */
export function beginsReuse(run: RunState, inventory: Inventory | undefined): boolean {
  return (run.input?.charts ?? []).some(
    ({ install }) => reusesValues(run, install) && !chartRecord(inventory, install)?.reusesValues,
  );
}

/** Fetch misses them if the inventory is that of a target without a name, or if an older worker ran it. */
export function checkNoValuesAreLost(run: RunState, inventory: Inventory): void {
  if (run.context.deploy.options.resetValues) return;
  const installs = new Set(run.input?.objects.map(({ origin }) => origin.install));
  const loser = [...installs].find(
    (install) => chartRecord(inventory, install)?.reusesValues && !reusesValues(run, install),
  );
  if (loser === undefined) return;
  throw new PermanentError(
    `${loser} reuses the values of a Helm release, but was rendered without them. Upgrade all workers, or give all the values and deploy with --reset-values.`,
  );
}

function reusesValues({ input, context }: RunState, install: string): boolean {
  return fetches(context.deploy.kind) && Object.hasOwn(input?.chartSecret?.values ?? {}, install);
}

function writtenInstalls(run: RunState, steps: readonly Step[]): Set<string> {
  const objects = steps.flatMap((step) => {
    if (step.kind === "hook") return [run.hook(step.hook)];
    return step.kind === "write" ? step.changes.map(({ key }) => run.object(key)) : [];
  });
  return new Set(objects.map(({ origin }) => origin.install));
}
