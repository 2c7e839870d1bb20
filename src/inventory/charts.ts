import type { ChartRecord, ChartRevision } from "../model/chart.ts";
import type { Inventory } from "./format.ts";

// How the inventory's record of each Helm install changes.

export function chartRecord(inventory: Inventory | undefined, install: string): ChartRecord | undefined {
  return new Map(Object.entries(inventory?.charts ?? {})).get(install);
}

/** `change` gives nothing for a record that is to go. */
export function changeCharts(
  inventory: Inventory,
  added: readonly string[],
  change: (install: string, record: ChartRecord | undefined) => ChartRecord | undefined,
): Inventory {
  const records = [...new Set([...Object.keys(inventory.charts ?? {}), ...added])].flatMap((install) => {
    const record = change(install, chartRecord(inventory, install));
    return record ? [[install, record]] : [];
  });
  return { ...inventory, charts: records.length > 0 ? Object.fromEntries(records) : undefined };
}

/** The highest revision outlasts a rollback, so that no number is given to two different things. */
export function running(record: ChartRecord | undefined, revision: ChartRevision): ChartRecord {
  const highest = record?.highest ?? record?.running;
  return {
    ...record,
    running: revision,
    highest: highest && highest.number > revision.number ? highest : undefined,
  };
}
