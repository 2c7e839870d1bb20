import { z } from "zod";

export const ComparedObject = z.object({
  /** `kept` leaves the app, and stays in the cluster. */
  action: z.enum(["pruned", "kept", "updated", "created"]),
  /** As `describeIdentity` gives it. */
  name: z.string(),
  isHook: z.boolean(),
  /** The hunks of a unified diff. Empty past the allowance. */
  diff: z.string(),
});
export type ComparedObject = z.infer<typeof ComparedObject>;

/**
 * What merging a pull request would change at one target. All of it may be shown to the request's author, so nothing
 * in it derives from a secret or from a live object.
 */
export const Comparison = z.discriminatedUnion("outcome", [
  z.object({ outcome: z.literal("unchanged") }),
  z.object({ outcome: z.literal("conflict"), files: z.array(z.string()) }),
  /** The merge result cannot be rendered. */
  z.object({ outcome: z.literal("failed"), message: z.string() }),
  /** For a reason that is no fault of the request. */
  z.object({ outcome: z.literal("uncompared"), message: z.string() }),
  z.object({
    outcome: z.literal("changed"),
    objects: z.array(ComparedObject),
    /** Why a deploy of it would fail. */
    refusals: z.array(z.string()),
    /** Where it falls short of a deploy. These are Towline's own words, with none of the author's. */
    notes: z.array(z.string()),
  }),
]);
export type Comparison = z.infer<typeof Comparison>;
