import { z } from "zod";
import { matchesAny } from "../pattern.ts";

export const ApprovalSpec = z.object({
  /** Tokens, people or groups. Absent when any deployer may answer. */
  by: z.array(z.string()).optional(),
  count: z.number(),
});
export type ApprovalSpec = z.infer<typeof ApprovalSpec>;

export const StepSpec = z.object({
  /** Patterns. */
  targets: z.array(z.string()),
  soakMs: z.number(),
  maxParallel: z.number().optional(),
  approval: ApprovalSpec.optional(),
});
export type StepSpec = z.infer<typeof StepSpec>;

/** The same in the spec of each target that is in a step. */
export const RolloutSpec = z.object({ onFailure: z.enum(["stop", "rollback"]), steps: z.array(StepSpec) });
export type RolloutSpec = z.infer<typeof RolloutSpec>;

/** The index of the first step that matches the target, or -1. */
export function stepIndexOf({
  rollout,
  target,
}: {
  rollout?: RolloutSpec | undefined;
  target: string;
}): number {
  return rollout?.steps.findIndex(({ targets }) => matchesAny(targets, target)) ?? -1;
}
