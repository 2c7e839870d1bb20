import { z } from "zod";
import { PullRequestsSpec } from "./pull-requests.ts";

/** What may deploy a lane unasked: a change to its source, or a new tag of one of its images. */
export const Cause = z.enum(["push", "image"]);
export type Cause = z.infer<typeof Cause>;

/** The part of an app's spec that says what happens to it unasked. */
export const TriggersSpec = z.object({
  /** Absent when it is all of them. */
  triggers: z.array(Cause).optional(),
  poll: z.object({ sourceMs: z.number().optional(), imagesMs: z.number().optional() }).optional(),
  drift: z.object({ everyMs: z.number(), correct: z.boolean() }).optional(),
  /** Drift is corrected as soon as the watcher finds it. It is no part of `drift`, where older workers need an interval. */
  correctsAtOnce: z.boolean().optional(),
  pullRequests: PullRequestsSpec.optional(),
});
export type TriggersSpec = z.infer<typeof TriggersSpec>;

export function isTriggeredBy({ triggers }: TriggersSpec, cause: Cause): boolean {
  return triggers?.includes(cause) ?? true;
}
