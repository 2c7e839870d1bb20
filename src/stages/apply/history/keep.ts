import {
  type HistoryAddress,
  type HistoryEntry,
  listHistory,
  surplusOf,
  writeHistoryEntry,
} from "../../../inventory/history-secrets.ts";
import { isForbidden } from "../../../kube/errors.ts";
import { Busy, PermanentError, TransientError } from "../../../model/errors.ts";
import { stringifyJson } from "../../../model/json.ts";
import { releases } from "../../../model/kinds.ts";
import { stepIndexOf } from "../../../model/spec/rollout.ts";
import type { Resolved } from "../../outputs.ts";
import type { ApplyRun } from "../apply-run.ts";
import { KeptDeploy, sealKeptDeploy } from "./format.ts";

/** Adds a deploy that has written to the history in its cluster, and trims that. `error` is why it failed. */
export async function keepInCluster(run: ApplyRun, error?: string): Promise<void> {
  const { address, blobs, cluster, context, input, inventory, signal } = run;
  const { cluster: isWanted, keep } = context.config.history;
  const hasWritten = inventory.stored?.writer?.deploy === context.deploy.id;
  if (!isWanted || !input || !hasWritten || !releases(context.deploy.kind)) return;
  // Its author's pods could mount the Secret, and see in its subject and errors what the worker's mask hides.
  if (context.spec.preview) return;
  const entries = await orWarn(
    run,
    `This deploy is not kept in the cluster, so a machine without this Redis cannot show it, roll back to it or run its delete hooks. That takes the right to list, get, create, patch and delete Secrets in namespace ${address.namespace}; "history: {cluster: false}" does without.`,
    async () => {
      const content = sealKeptDeploy(await describe(run, input, error), blobs.sealer);
      // A run that follows a crash finds its own.
      const earlier = (await listHistory(cluster, address, signal)).filter(
        ({ deploy }) => deploy !== context.deploy.id,
      );
      const order = (earlier.at(-1)?.order ?? 0) + 1;
      const entry = { deploy: context.deploy.id, order, isRelease: error === undefined };
      const options = { manager: "towline", signal, mayWrite: context.refreshClaim };
      return [...earlier, await writeHistoryEntry(cluster, address, entry, content, options)];
    },
  );
  await remove(run, address, surplusOf(entries ?? [], keep));
}

/**
 * Whether a deploy that changes no object must be kept all the same. The next step of its rollout may be deployed by
 * another runner, which would otherwise promote the revision before this one.
 */
export function vouchesForRevision({ context, inventory }: ApplyRun): boolean {
  const { config, deploy, spec } = context;
  const hasNextStep = stepIndexOf(spec) < (spec.rollout?.steps.length ?? -1) - 1;
  const isByCommand = deploy.trigger.kind === "cli" && deploy.kind.purpose === "source";
  return (
    config.history.cluster &&
    hasNextStep &&
    isByCommand &&
    inventory.stored?.release?.revision !== deploy.asWriter.revision
  );
}

/** For an app that leaves a namespace. Another install may have kept a history there, whatever this one's config. */
export async function removeFromCluster(run: ApplyRun, address: HistoryAddress): Promise<void> {
  const entries = await orWarn(run, describeLeftBehind(address), () =>
    listHistory(run.cluster, address, run.signal).catch((error: unknown) => {
      if (isForbidden(error) && !run.context.config.history.cluster) return [];
      throw error;
    }),
  );
  await remove(run, address, entries ?? []);
}

async function remove(run: ApplyRun, address: HistoryAddress, entries: HistoryEntry[]): Promise<void> {
  const options = { signal: run.signal, mayWrite: run.context.refreshClaim };
  await orWarn(run, describeLeftBehind(address), async () => {
    for (const ref of entries.flatMap(({ secrets }) => secrets)) await run.cluster.delete(ref, options);
  });
}

function describeLeftBehind({ app, namespace }: HistoryAddress): string {
  return `Secrets with earlier releases of ${app} may stay behind in namespace ${namespace}.`;
}

/** The app's objects are as they should be by now, so trouble with its history fails nothing. */
async function orWarn<T>(run: ApplyRun, loss: string, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    const isOfCluster =
      error instanceof PermanentError || error instanceof TransientError || error instanceof Busy;
    if (!isOfCluster || run.signal.aborted) throw error;
    run.context.warn(`${loss} The cause: ${error.message}`);
    return undefined;
  }
}

async function describe(run: ApplyRun, input: Resolved, error: string | undefined): Promise<KeptDeploy> {
  const { address, context, bodies } = run;
  const objects = await Promise.all(
    input.objects.map(async (object) => ({
      ...object,
      text: error === undefined ? stringifyJson(await bodies.stored(object)) : undefined,
    })),
  );
  // The others come from a worker's files or another namespace, and are no business of this one.
  const isHeld = (part: string): boolean =>
    objects.some(({ text }) => text?.includes(JSON.stringify(part).slice(1, -1)));
  // A template may have indented its lines.
  const secrets = input.secrets?.flatMap((value) =>
    isHeld(value)
      ? [value]
      : value
          .split("\n")
          .map((line) => line.trim())
          .filter((line) => line && isHeld(line)),
  );
  run.report();
  const deploy = context.history.describe(error);
  return KeptDeploy.parse({
    address,
    deploy,
    settings: context.spec,
    resolved: { ...input, secrets },
    objects,
  });
}
