import { PermanentError } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { kinds } from "../kinds.ts";
import { type DeployRecord, leftItsMark } from "../lanes/record.ts";
import { directoryBlobs } from "../requests/directories.ts";
import type { StageRun, WorkerParts } from "./stage-run.ts";

/**
 * Pins an image update to the sources that its lane has. This waits until the update holds the lane:
 * pinned when it was asked for, it would undo a deploy that was queued ahead of it.
 */
export async function holdRevision(
  run: StageRun,
  spec: AppSpec,
  { records, store }: WorkerParts,
): Promise<void> {
  const { record } = run.claim;
  if (!record.holdsRevision || Object.keys(record.revisions).length > 0) return;
  const before = kinds[record.terms.kind].writes ? record.id : undefined;
  const standing = await standingDeploy(records.history([record.lane], before));
  const fresh = spec.installs.find(({ name }) => standing?.revisions[name] === undefined);
  if (!standing || fresh) {
    throw new PermanentError(
      `The install ${fresh?.name} is not deployed, and the app's triggers let only images change. Run "towline deploy ${spec.app}".`,
    );
  }
  const { revisions, snapshots } = standing;
  await run.commit(
    { kind: "save", keeps: await directoryBlobs(store.blobs, standing) },
    { revisions, snapshots },
  );
  Object.assign(record, { revisions, snapshots });
}

/**
 * From a history, newest first: the deploy whose sources the lane is meant to run. Where none has reached
 * the cluster, it is the last to fetch any, which may have failed only for want of the image.
 */
async function standingDeploy(history: AsyncIterable<DeployRecord>): Promise<DeployRecord | undefined> {
  let attempt: DeployRecord | undefined;
  for await (const record of history) {
    const { state, revision, terms } = record;
    const gaveWay = state === "superseded" && revision !== undefined;
    if (state === "succeeded" || gaveWay || leftItsMark(record))
      return terms.kind === "delete" ? attempt : record;
    if (state === "failed" && revision) attempt ??= record;
  }
  return attempt;
}
