import type { Inventory } from "../../../inventory/format.ts";
import { type HistoryEntry, listHistory, readHistoryEntry } from "../../../inventory/history-secrets.ts";
import { isForbidden } from "../../../kube/errors.ts";
import { PermanentError } from "../../../model/errors.ts";
import { PastDeploy } from "../../../model/past-deploy.ts";
import type { AppSpec } from "../../../model/spec/spec.ts";
import { putBodies } from "../../../store/packs.ts";
import type { RecalledDeploy } from "../../lane-history.ts";
import type { ApplyRun } from "../apply-run.ts";
import { isConfigured } from "../ownership/address.ts";
import { bodyOf, type KeptDeploy, openKeptDeploy } from "./format.ts";

/** Adds to the lane's history in Redis what its cluster keeps, and what only the inventory tells. */
export async function recallFromCluster(run: ApplyRun): Promise<void> {
  const { history, config } = run.context;
  const listed = await list(run);
  // The lane must have adopted a writer before it has its deploy, or it would take that for its own.
  await run.inventory.confirm();
  const inventory = run.inventory.stored;
  const named = inventory && standingIn(inventory);
  // Those of a deleted app have been left behind by mistake.
  const entries = inventory?.deleted ? [] : listed.slice(-config.history.keep - 2);
  const order = entries.map(({ deploy }) => deploy);
  if (named && !order.includes(named.id)) order.push(named.id);
  const lacking = new Set(await history.lacking(order));

  const read = new Map<string, RecalledDeploy>();
  // One at a time, since each may be large.
  for (const entry of entries.filter(({ deploy }) => lacking.has(deploy))) {
    const found = await readEntry(run, entry);
    if (found) read.set(entry.deploy, found);
  }
  if (named && lacking.has(named.id) && !read.has(named.id)) {
    read.set(named.id, { deploy: named, spec: specFor(run) });
    if (!inventory?.deleted) {
      run.context.warn(
        `The objects of the last release, deploy ${named.id}, cannot be had from the cluster.`,
      );
    }
  }
  await history.add({
    order,
    deploys: order.flatMap((id) => read.get(id) ?? []),
    writer: inventory?.writer?.deploy,
    standing: inventory ? named?.id : entries.findLast(({ isRelease }) => isRelease)?.deploy,
  });
}

/** A rollback on failure needs the last release in Redis before this deploy can fail. */
export async function recallWayBack(run: ApplyRun): Promise<void> {
  const { config, deploy, history, spec } = run.context;
  const release = run.inventory.stored?.release?.deploy;
  const isAskedTo = spec.rollback === "onFailure" || spec.rollout?.onFailure === "rollback";
  const mayRollBack = isAskedTo && deploy.kind.purpose === "source" && deploy.kind.writes;
  if (!mayRollBack || !config.history.cluster || release === undefined || release === deploy.applied) return;
  if ((await history.lacking([release])).length > 0) await recallFromCluster(run);
}

/** Live objects hold the secret values of the last release, which a lane that did not make it has never seen. */
export async function maskForeignRelease(run: ApplyRun): Promise<void> {
  const { address, blobs, cluster, context, signal } = run;
  const release = run.inventory.stored?.release?.deploy;
  if (!context.config.history.cluster || release === undefined || release === context.deploy.applied) return;
  try {
    const entry = (await listHistory(cluster, address, signal)).find(({ deploy }) => deploy === release);
    if (!entry) return;
    const sealed = await readHistoryEntry(cluster, address, entry, signal);
    const { resolved } = openKeptDeploy(sealed, { ...address, deploy: release }, blobs.sealer);
    for (const value of resolved.secrets ?? []) context.secrets.add(value);
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    if (run.input?.secrets)
      context.warn(
        `The secret values of deploy ${release} cannot be read from the cluster, and are not masked.`,
      );
  }
}

/** The last release or deletion, with the little that an inventory says of it. */
function standingIn({ deleted, release }: Inventory): PastDeploy | undefined {
  const last = deleted ?? release;
  const by = deleted?.by ?? "unknown";
  const at = Date.parse(last?.at ?? "");
  return PastDeploy.safeParse({
    ...{ id: last?.deploy, kind: deleted ? "delete" : "deploy", trigger: { kind: "cli", by } },
    ...{ createdAt: at, finishedAt: at, revision: deleted ? undefined : release?.revision },
    ...{ revisions: {}, objects: [], hooks: [] },
  }).data;
}

async function list({ address, cluster, context, signal }: ApplyRun): Promise<HistoryEntry[]> {
  try {
    return await listHistory(cluster, address, signal);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    context.warn(
      `The releases that the cluster keeps cannot be read without the right to list and get Secrets in namespace ${address.namespace}.`,
    );
    return [];
  }
}

async function readEntry(run: ApplyRun, entry: HistoryEntry): Promise<RecalledDeploy | undefined> {
  const { address, blobs, cluster, context, signal } = run;
  try {
    const sealed = await readHistoryEntry(cluster, address, entry, signal);
    const kept = openKeptDeploy(sealed, { ...address, deploy: entry.deploy }, blobs.sealer);
    const recalled = { deploy: kept.deploy, spec: specFor(run, kept.settings), objects: kept.objects };
    if (kept.deploy.error !== undefined) return recalled;
    const objects = await putBodies(
      blobs,
      kept.objects.map(({ text, ...object }) => [object, bodyOf({ ...object, text })] as const),
    );
    return { ...recalled, objects, resolved: { ...kept.resolved, namespace: address.namespace, objects } };
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    const why = error.message.replace(/\.$/, "");
    context.warn(`Deploy ${entry.deploy} is left out of the history from the cluster: ${why}.`);
    return undefined;
  }
}

/** A spec that leads a later request back to this very inventory. */
function specFor(run: ApplyRun, settings?: KeptDeploy["settings"]): AppSpec {
  const { address, context } = run;
  if (isConfigured(run)) return context.spec;
  return { ...context.spec, ...settings, namespace: address.namespace, copyOf: { target: address.target } };
}
