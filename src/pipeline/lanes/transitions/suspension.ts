import type { Suspension } from "../../../model/suspension.ts";
import { entryOn } from "../../audit/deploy-entries.ts";
import { mayResume } from "../../gates/suspension.ts";
import type { LaneChange } from "../change.ts";
import { type DeployHead, isAutomatic, kindOf } from "../record.ts";
import { wake } from "./turns.ts";

/** A request begins or ends a suspension as it is accepted, so that nothing slips in before it has run. */
export function markOnEntry(change: LaneChange, deploy: DeployHead, reason: string | undefined): void {
  const { suspension, writes } = kindOf(deploy);
  if (suspension !== "begins" && suspension !== "ends") return;
  // A rollback only needs the lane to be suspended, and leaves someone else's name and reason as they are.
  if (writes && (isAutomatic(deploy) || change.lane.suspension?.suspended)) return;
  mark(change, deploy, {
    suspended: suspension === "begins",
    reason: reason ?? (writes ? "rolled back" : undefined),
  });
  change.register(deploy.terms.app);
}

/** For a deploy that has done all its work. */
export function resumeIfAsked(change: LaneChange, id: string): void {
  const deploy = change.deploy(id);
  if (change.lane.suspension?.suspended && mayResume(deploy, change.lane))
    mark(change, deploy, { suspended: false });
}

function mark(
  change: LaneChange,
  deploy: DeployHead,
  fields: Pick<Suspension, "suspended" | "reason">,
): void {
  // The later of two marks counts, so this one must be later even if another install's clock made the last.
  const after = change.lane.suspension ? Date.parse(change.lane.suspension.at) + 1 : 0;
  const at = new Date(Math.max(change.now, after)).toISOString();
  change.updateLane({ suspension: { ...fields, by: deploy.terms.trigger.by, at } });
  const action = fields.suspended ? "suspend" : "resume";
  change.commands.audit(entryOn(deploy, { action, outcome: "succeeded", reason: fields.reason }));
  if (!fields.suspended) wake(change);
}
