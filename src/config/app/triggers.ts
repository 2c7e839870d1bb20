import type { TriggersSpec } from "../../model/spec/triggers.ts";
import type { Place } from "../place.ts";
import type { TriggersSetting } from "../schema/triggers.ts";

export function buildTriggers(app: TriggersSetting, target: TriggersSetting, place: Place): TriggersSpec {
  const triggers = target.triggers ?? app.triggers;
  const { source, images } = { ...app.poll, ...target.poll };
  const { every, correct = false } = { ...app.drift, ...target.drift };
  if (correct && every === undefined) place.report("needs drift.every, such as 10m, to correct drift.");
  return {
    ...(triggers && { triggers }),
    ...((source || images) && {
      poll: { ...(source && { sourceMs: source }), ...(images && { imagesMs: images }) },
    }),
    ...(every && { drift: { everyMs: every, correct } }),
  };
}
