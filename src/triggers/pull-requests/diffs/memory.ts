import { z } from "zod";
import { Comparison } from "../../../model/comparison.ts";

export const TargetDiff = z.object({
  app: z.string(),
  target: z.string(),
  /** The merge diff that is under way. `key` is a digest of the definition and both commits. */
  run: z.object({ id: z.string(), key: z.string(), since: z.number() }).optional(),
  /** The last that has ended for this head. It is shown until one for a newer base has. */
  last: z
    .object({
      key: z.string(),
      comparison: Comparison,
      /** For a run that has failed itself, as when a host is down: how many have in a row, and when to try again. */
      retry: z.object({ failures: z.number(), at: z.number() }).optional(),
    })
    .optional(),
});
export type TargetDiff = z.infer<typeof TargetDiff>;

/** What is remembered of one head's diffs. */
export const HeadDiffs = z.object({ head: z.string(), targets: z.array(TargetDiff) });
export type HeadDiffs = z.infer<typeof HeadDiffs>;
