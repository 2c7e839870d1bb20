import { laterSuspension } from "../../../model/suspension.ts";
import type { LaneFacts } from "../../../model/writer.ts";
import type { LaneChange } from "../change.ts";
import type { LaneRecord } from "../lane.ts";
import type { DeployHead } from "../record.ts";
import { setDrift } from "./drift.ts";
import { wake } from "./turns.ts";

/** The parts of `facts` that the lane does not have. `id` is the deploy that has read them. */
export function newsFor(lane: LaneRecord, facts: LaneFacts, id: string): Partial<LaneFacts> {
  const { writer, rejectedWith, suspension } = facts;
  return {
    ...(writer && writer.deploy !== lane.writer && writer.deploy !== id && { writer }),
    ...(rejectedWith && rejectedWith !== lane.rejectedWith && { rejectedWith }),
    ...(suspension && laterSuspension(lane.suspension, suspension) !== lane.suspension && { suspension }),
  };
}

/** Has Redis take over what the inventory says. It needs the lane's history. */
export function adopt(change: LaneChange, facts: LaneFacts, { id, content }: DeployHead): void {
  const { lane, now } = change;
  const { writer, rejectedWith, suspension } = newsFor(lane, facts, id);
  if (suspension) change.updateLane({ suspension, adoptedSuspension: suspension.at });
  if (suspension && !suspension.suspended) wake(change);
  if (rejectedWith) change.updateLane({ rejectedWith, rejected: content });
  if (!writer) return;
  const { deploy, revision } = writer;
  change.updateLane({ writer: deploy });
  // A replica that fell behind may have the deploy, but not that it wrote.
  const known = lane.deploys.get(deploy);
  const isOwn = known?.admittedAt !== undefined || known?.state === "succeeded";
  if (isOwn || lane.outranked?.deploy === deploy) return;
  const outranked = { deploy, revision, deleted: facts.deleted, at: now, applied: lane.applied };
  change.updateLane({ outranked });
  setDrift(change, undefined);
}
