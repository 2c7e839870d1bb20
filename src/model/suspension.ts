import { z } from "zod";

/** The last `suspend` or `resume` of a lane. Redis and the inventory each hold one; the later counts. */
export const Suspension = z.object({
  suspended: z.boolean(),
  by: z.string(),
  at: z.iso.datetime(),
  reason: z.string().optional(),
});
export type Suspension = z.infer<typeof Suspension>;

export function laterSuspension(a?: Suspension, b?: Suspension): Suspension | undefined {
  return a && b ? (b.at > a.at ? b : a) : (a ?? b);
}
