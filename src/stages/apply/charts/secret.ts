import { isDeepStrictEqual } from "node:util";
import {
  chartSecretRef,
  decodeChartSecret,
  encodeChartSecret,
  readChartSecret,
} from "../../../inventory/chart-secret.ts";
import { chartRecord } from "../../../inventory/charts.ts";
import type { Inventory } from "../../../inventory/format.ts";
import type { HistoryAddress } from "../../../inventory/history-secrets.ts";
import { ApiError, isForbidden } from "../../../kube/errors.ts";
import type { ChartSecret } from "../../../model/chart.ts";
import { fetches } from "../../../model/kinds.ts";
import { chartKeyNote } from "../../find-inventory.ts";
import type { ApplyRun } from "../apply-run.ts";
import { plannedAgainst } from "../steps/preconditions.ts";

// The lane's Secret for its charts. It gains before the inventory refers to something, and loses after it has ceased to.

export async function extendChartSecret(run: ApplyRun): Promise<void> {
  const { address, context } = run;
  const wanted = fetches(context.deploy.kind) ? run.input?.chartSecret : undefined;
  if (!wanted) return;
  if (wanted.key) await context.lane.write(chartKeyNote, wanted.key);
  try {
    await change(run, ({ key, values }) => ({
      key: wanted.key ?? key,
      values: { ...values, ...wanted.values },
    }));
  } catch (error) {
    if (!(error instanceof ApiError) || Object.keys(wanted.values).length > 0) throw error;
    const lack = isForbidden(error)
      ? `Without the right to get, create and patch Secrets in namespace ${address.namespace}`
      : `Since the cluster refuses Towline's Secret (${error.message})`;
    context.warn(
      `${lack}, a machine without this Redis may miss a change that should raise .Release.Revision.`,
    );
  }
}

/** Takes out the values that the inventory had use for `before`, and has no longer. */
export async function trimChartSecret(run: ApplyRun, before: Inventory | undefined): Promise<void> {
  const isUsed = (install: string): boolean => !!chartRecord(run.inventory.current, install)?.reusesValues;
  if (
    Object.entries(before?.charts ?? {}).every(([install, record]) => !record.reusesValues || isUsed(install))
  )
    return;
  await change(run, ({ key, values }) => ({
    key,
    values: Object.fromEntries(Object.entries(values).filter(([install]) => isUsed(install))),
  }));
}

/** For an app that leaves `former`. */
export async function moveChartSecret(run: ApplyRun, former: HistoryAddress): Promise<void> {
  if (!run.inventory.current?.charts) return;
  await unlessForbidden(async () => {
    const moving = await readChartSecret(run.cluster, former, run.signal);
    if (!moving) return;
    await change(run, ({ key = moving.key, values }) => ({ key, values: { ...moving.values, ...values } }));
    await run.cluster.delete(chartSecretRef(former), {
      signal: run.signal,
      mayWrite: run.context.refreshClaim,
    });
  });
}

export async function removeChartSecret({
  address,
  cluster,
  context,
  inventory,
  signal,
}: ApplyRun): Promise<void> {
  if (!inventory.current?.charts) return;
  await unlessForbidden(() =>
    cluster.delete(chartSecretRef(address), { signal, mayWrite: context.refreshClaim }),
  );
}

async function change(run: ApplyRun, changed: (stored: ChartSecret) => ChartSecret): Promise<void> {
  const ref = chartSecretRef(run.address);
  await run.against(ref, async (live) => {
    const body = encodeChartSecret(changed(live ? decodeChartSecret(live) : { values: {} }), run.address);
    if (isDeepStrictEqual(body.data, live?.data)) return;
    run.saw(ref, (await run.cluster.apply(plannedAgainst(body, live), run.writing(ref))).body);
  });
}

/** Credentials without rights to Secrets have made none. */
async function unlessForbidden(work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!isForbidden(error)) throw error;
  }
}
