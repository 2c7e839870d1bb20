import { PermanentError } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { isLater, type Lane } from "../lanes/lane.ts";
import { type DeployHead, kindOf } from "../lanes/record.ts";
import { attemptsIn, isRemoval } from "../lanes/releases.ts";
import { directoryBlobs } from "../requests/directories.ts";
import type { StageRun, WorkerParts } from "./stage-run.ts";

/**
 * Pins an image update to the sources that its lane has. This waits until the update holds the lane:
 * pinned when it was asked for, it would undo a deploy that was queued ahead of it.
 */
export async function keepDeployedSources(
  run: StageRun,
  spec: AppSpec,
  { lanes, records, store }: WorkerParts,
): Promise<void> {
  const { record } = run.claim;
  if (record.sources !== "deployed" || Object.keys(record.revisions).length > 0) return;
  const head = deployWithSources(await lanes.read(record.lane), record.id);
  const current = head && (await records.find(head.id));
  const fresh = spec.installs.find(({ name }) => current?.revisions[name] === undefined);
  if (!current || fresh) {
    throw new PermanentError(
      `The install ${fresh?.name} is not deployed, and the app's triggers let only images change. Run "towline deploy ${spec.app}".`,
    );
  }
  const { revisions, snapshots } = current;
  await run.save({ revisions, snapshots }, await directoryBlobs(store.blobs, current));
  Object.assign(record, { revisions, snapshots });
}

/**
 * The deploy whose sources the lane is meant to run. Where none has reached the cluster, it is the last to
 * fetch any, which may have failed only for want of the image.
 */
function deployWithSources(lane: Lane, updateId: string): DeployHead | undefined {
  const update = lane.deploys.get(updateId);
  const isEarlier = (deploy: DeployHead): boolean =>
    !update || !kindOf(update).writes || isLater(update, deploy);
  let attempt: DeployHead | undefined;
  for (const deploy of attemptsIn(lane).filter(isEarlier)) {
    const { state, revision, effect } = deploy;
    if (isRemoval(deploy) && state !== "succeeded" && state !== "failed") continue;
    if (isUncleared(deploy)) continue;
    const wasInterrupted = (state === "superseded" || state === "waiting") && revision !== undefined;
    if (state === "succeeded" || wasInterrupted || effect === "changed")
      return isRemoval(deploy) ? attempt : deploy;
    if (state === "failed" && revision) attempt ??= deploy;
  }
  return attempt;
}

/** An update that took its sources would carry them past a rollout, or let whoever asked for them approve them. */
function isUncleared({ admittedAt, safeguards, terms, state }: DeployHead): boolean {
  return admittedAt === undefined && (!!safeguards || (!!terms.rollout && state !== "failed"));
}
