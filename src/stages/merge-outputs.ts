import { z } from "zod";
import { Comparison } from "../model/comparison.ts";
import { Fetched, Rendered } from "./outputs.ts";

// What the stages of a merge diff hand on. A stage that has the answer gives it as `settled`, and the others pass that on.
// It never travels as an error or a report: those are masked, and what a mask hides would tell the author which guess
// at a secret, or at its beginning, is right.

const Settled = z.object({ settled: Comparison });

const shared = {
  /** Whether something stands in for a value that a deploy would read. */
  hasStandIns: z.boolean(),
  /** Whether the merge leaves out installs, since they read no branch that it moves. */
  isPartial: z.boolean(),
};

/** `base` is absent if the base branch fails at that stage, or at an earlier one. */
export const FetchedMerge = z.union([
  Settled,
  z.object({ base: Fetched.optional(), merged: Fetched, ...shared }),
]);
export type FetchedMerge = z.infer<typeof FetchedMerge>;

/** A chart's side is rendered twice, to tell which values it makes up. */
const Side = Rendered.extend({ again: Rendered.shape.objects.optional() });
export type Side = z.infer<typeof Side>;

export const RenderedMerge = z.union([Settled, z.object({ base: Side.optional(), merged: Side, ...shared })]);
export type RenderedMerge = z.infer<typeof RenderedMerge>;
