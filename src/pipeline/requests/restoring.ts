import { isFinal } from "../../model/deploy.ts";
import { MissingBlobError, UsageError } from "../../model/errors.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import { Resolved } from "../../stages/outputs.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { Store } from "../../store/store.ts";
import type { Entry } from "../lanes/lanes.ts";
import { type DeployRecord, leftItsMark } from "../lanes/record.ts";
import type { Records } from "../lanes/records.ts";
import { packsOf } from "../worker/stage-table.ts";
import { directoryBlobs } from "./directories.ts";

/** What a new deploy takes over from an earlier one in order to start at apply. */
export async function storedObjects(
  blobs: Blobs,
  from: DeployRecord,
): Promise<Pick<Entry, "fields" | "blobs">> {
  const { resolve, snapshots, revision, subject, revisions, content, namespaces, images, overrides } = from;
  if (!resolve) throw new UsageError(`Deploy ${from.id} has no stored objects.`);
  const { objects } = await blobs.getJson(resolve, Resolved);
  return {
    fields: { resolve, snapshots, revision, subject, revisions, content, namespaces, images, overrides },
    blobs: [resolve, ...packsOf(objects), ...(await directoryBlobs(blobs, from))],
  };
}

/** From a history, newest first: the last successful deploy that differs from what the cluster has now. */
export function lastDifferent(history: readonly DeployRecord[]): DeployRecord | undefined {
  const current = history.find(
    (record) =>
      record.state === "succeeded" ||
      leftItsMark(record) ||
      (record.stage === "apply" && !isFinal(record.state) && record.claim > 0),
  );
  return history.find(
    ({ state, content }) => state === "succeeded" && content && content !== current?.content,
  );
}

/** The rollback that `rollback: onFailure` calls for, if it does. It yields to any request made since. */
export async function restoreAfterFailure(
  { store: { blobs }, records }: { store: Store; records: Records },
  failed: DeployRecord,
  appliedId: string,
): Promise<Entry | undefined> {
  try {
    const spec = await blobs.getJson(failed.spec, AppSpec);
    const applied = await records.find(appliedId);
    if (spec.rollback !== "onFailure" || !applied || applied.content === failed.content) return undefined;
    const stored = await storedObjects(blobs, applied);
    const { app, target, cluster } = spec;
    const { ref, ownSpec } = applied.terms;
    const trigger = { kind: "failure", by: failed.id } as const;
    return {
      // Derived, so that a second run of the failing stage does not roll back twice.
      id: `d-${blobs.sealer.digest(`rollback ${failed.id}`).slice(0, 12)}`,
      terms: {
        kind: "rollback",
        app,
        target,
        cluster,
        trigger,
        options: {},
        basedOn: applied.id,
        ref,
        ownSpec,
      },
      fields: { ...stored.fields, spec: failed.spec },
      blobs: [...stored.blobs, failed.spec],
      after: failed.id,
    };
  } catch (error) {
    if (error instanceof MissingBlobError) return undefined;
    throw error;
  }
}
