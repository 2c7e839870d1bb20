import type { Config } from "../../config/config.ts";
import { PermanentError, TransientError } from "../../model/errors.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../../pipeline/backend.ts";
import { type DeployRecord, newDeployId } from "../../pipeline/lanes/record.ts";
import { directoryBlobs } from "../../pipeline/requests/directories.ts";
import { follow } from "../../pipeline/views/follow.ts";
import { takesStatuses } from "./sighting.ts";

export async function hasSourceAtForge(
  { store }: Backend,
  { spec }: DeployRecord,
  config: Config,
): Promise<boolean> {
  const sources = plainSources(await store.blobs.getJson(spec, AppSpec));
  return sources.some(({ source }) => source.kind === "git" && takesStatuses(source.url, config));
}

/**
 * Renders what a held deploy would, were it let go now. A push's own commit would not do: a poll has none, and only a
 * render can tell whether the commit has changed this app. Gives the finished render.
 */
export async function foresee(
  backend: Backend,
  held: DeployRecord,
  signal: AbortSignal,
): Promise<DeployRecord> {
  const { spec, sources, revisions, snapshots, keep } = held;
  const { app, target, cluster, options, promotedImages } = held.terms;
  const id = newDeployId();
  const trigger = { kind: "poll", by: "commit statuses" } as const;
  const terms = { kind: "render", app, target, cluster, trigger, options, promotedImages } as const;
  const blobs = [spec, ...(await directoryBlobs(backend.store.blobs, held))];
  await backend.lanes.submit([{ id, terms, fields: { spec, sources, revisions, snapshots }, blobs }], keep);
  for await (const _ of follow(backend, id, { signal }));
  signal.throwIfAborted();

  const render = await backend.records.get(id);
  const isOutOfReach = render.failures > 0 && render.error?.stage === "fetch";
  if (render.commits && render.state !== "cancelled" && !isOutOfReach) return render;
  const message = render.error?.message ?? "Its render was cancelled.";
  throw render.error && !isOutOfReach ? new PermanentError(message) : new TransientError(message);
}
