import { z } from "zod";
import { ApprovalSpec } from "./spec/rollout.ts";

/** One approval that a deploy needs: its target's, or its step's, which is given once for all of the step's deploys. */
export const ApprovalRule = ApprovalSpec.extend({ ofStep: z.boolean().optional() });
export type ApprovalRule = z.infer<typeof ApprovalRule>;

export const Decision = z.enum(["approve", "reject"]);
export type Decision = z.infer<typeof Decision>;

export const AnswerReason = z.string().trim().min(1).max(500);

/** Who answers. */
export interface Approver {
  name: string;
  groups: readonly string[];
  /** In the deploy's lane. A rule that names nobody asks for that. */
  isDeployer: boolean;
}

export function mayAnswer({ name, groups, isDeployer }: Approver, { by }: ApprovalSpec): boolean {
  return by ? by.some((one) => one === name || groups.includes(one)) : isDeployer;
}

/** Such as `2 of release, security`. */
export function describeRule({ by, count }: ApprovalSpec): string {
  if (!by) return count === 1 ? "a deployer" : `${count} deployers`;
  return count === 1 ? by.join(" or ") : `${count} of ${by.join(", ")}`;
}
