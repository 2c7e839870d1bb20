import { isDeepStrictEqual } from "node:util";
import type { LaneChange } from "../change.ts";
import { type Cue, type DeployHead, type Fields, reaches } from "../record.ts";
import { type Ending, end } from "./end.ts";
import { cancel } from "./steps.ts";
import { addUpdates, wake } from "./turns.ts";

// What a rollout does to its members. Each may be repeated, or come after a later one.

export function needsCue({ cue: known, finishedAt }: DeployHead, cue: Cue): boolean {
  const isStale = known && (!reaches(cue.leave, known.leave) || (known.release && !cue.release));
  return !finishedAt && !isStale && !isDeepStrictEqual(known, cue);
}

/** `pins` are what the rollout carries. They go to a member that has yet to be let go. */
export function giveCue(change: LaneChange, id: string, cue: Cue, pins: Fields): void {
  const deploy = change.lane.deploys.get(id);
  if (!deploy || !needsCue(deploy, cue)) return;
  const hasBegun = (deploy.cue?.leave ?? "wait") !== "wait";
  if (cue.release && !deploy.cue?.release) {
    if (!hasBegun) change.update(id, pins);
    change.commands.pin(["deploy-blobs", id], [cue.release.images]);
  }
  // No lookup of a ref or a tag from before it was let go will do.
  change.update(id, { cue, ...(!hasBegun && cue.leave !== "wait" && { requestedAt: change.now }) });
  change.commands.signalChange(id);
  // A wake of all also forgets the time at which this one would have given up.
  if (change.lane.aside.some((one) => one.id === id)) wake(change, deploy.cue && id);
}

/** One that has begun to write goes on, unless the ending `stopsWriters`. */
export function dismissMember(
  change: LaneChange,
  id: string,
  ending: Extract<Ending, { reason: string }>,
  stopsWriters: boolean,
): void {
  const deploy = change.lane.deploys.get(id);
  if (!deploy || deploy.finishedAt) return;
  if (ending.state === "superseded" && change.lane.deploys.has(ending.by))
    addUpdates(change, ending.by, deploy.updates?.split("\n") ?? []);
  if (deploy.admittedAt === undefined) {
    if (deploy.run) change.commands.addFor("PUBLISH", ["cancelled"], id);
    end(change, id, ending);
  } else if (stopsWriters && !deploy.run?.cancel) cancel(change, id, ending.reason, false);
}
