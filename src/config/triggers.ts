import { z } from "zod";
import type { Place } from "./place.ts";
import { Cause, type TriggersSetting } from "./schema/triggers.ts";

/** The part of an app's spec that says what happens to it unasked. */
export const TriggersSpec = z.object({
  /** Absent when it is all of them. */
  triggers: z.array(Cause).optional(),
  poll: z.object({ sourceMs: z.number().optional(), imagesMs: z.number().optional() }).optional(),
  drift: z.object({ everyMs: z.number(), correct: z.boolean() }).optional(),
});
export type TriggersSpec = z.infer<typeof TriggersSpec>;

export function isTriggeredBy({ triggers }: TriggersSpec, cause: Cause): boolean {
  return triggers?.includes(cause) ?? true;
}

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
