import { messageOf, PermanentError } from "../../model/errors.ts";
import type { BlobId } from "../../model/object.ts";
import { Snapshots } from "../../model/snapshots.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Uploads } from "../../model/uploads.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { DeployRecord } from "../lanes/record.ts";
import type { Entry } from "../lanes/transitions/enter.ts";

export function readsDirectory(spec: AppSpec): boolean {
  return spec.installs.some(({ source = spec.source }) => hasDirectory(source));
}

/** Each member of a rollout has its own copy of a directory, with the files that its target needs. */
export function withoutDirectories(revisions: Record<string, string>, spec: AppSpec): Record<string, string> {
  const local = spec.installs
    .filter(({ source = spec.source }) => source?.kind === "dir")
    .map(({ name }) => name);
  return Object.fromEntries(Object.entries(revisions).filter(([name]) => !local.includes(name)));
}

function hasDirectory(source: AppSpec["source"]): boolean {
  return (
    !!source && plainSources(source).some((part) => sourceFacts(part.source).localDirectory !== undefined)
  );
}

/** Gives the entry a copy of its spec's directories, since workers share no disk with the producer. */
export async function packDirectories(
  entry: Entry,
  spec: AppSpec,
  blobs: Blobs,
  uploads?: Uploads,
): Promise<void> {
  if (!readsDirectory(spec)) return;
  const { snapshotDirectories, storeUploads } = await import("../../sources/snapshot.ts");
  try {
    const snapshots = await (uploads ? storeUploads(uploads, blobs) : snapshotDirectories(spec, blobs));
    entry.fields.snapshots = await blobs.putJson(snapshots);
    entry.blobs.push(entry.fields.snapshots, ...Object.values(snapshots));
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    entry.fields.error ??= { stage: "fetch", message: messageOf(error) };
  }
}

/** The blobs that hold a deploy's copy of its directories. */
export async function directoryBlobs(blobs: Blobs, { snapshots }: DeployRecord): Promise<BlobId[]> {
  return snapshots ? [snapshots, ...Object.values(await blobs.getJson(snapshots, Snapshots))] : [];
}
