import { UsageError } from "../../../model/errors.ts";
import { entryOn } from "../../audit/deploy-entries.ts";
import type { LaneChange } from "../change.ts";
import { headOf, unfinishedIn } from "../lane.ts";

/** Takes the lane off the list of apps until its next deploy. Its history and its objects stay. */
export function dismiss(change: LaneChange, by: string): void {
  const { lane } = change;
  const [unfinished] = unfinishedIn(lane);
  if (unfinished)
    throw new UsageError(`Deploy ${unfinished.id} of ${lane.name} has not ended. Cancel it first.`);
  const latest = headOf(lane, lane.latest);
  if (!latest) throw new UsageError(`${lane.name} has no deploy to dismiss.`);
  change.updateLane({ dismissed: latest.id });
  change.commands.audit(entryOn(latest, { action: "dismiss", outcome: "succeeded" }, { by }));
  // Without the outcome, so that live pages hear of it and no notification is sent again.
  change.commands.add("event", "lane", lane.name, "deploy", latest.id, "state", latest.state);
}
