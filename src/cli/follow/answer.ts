import { AnswerReason, type Decision, describeRule } from "../../model/approval.ts";
import { UsageError } from "../../model/errors.ts";
import { isRolloutId } from "../../model/rollout.ts";
import { awaitsApproval } from "../output/approvals.ts";
import { laneOf } from "../output/deploys.ts";
import { styled } from "../output/text.ts";
import type { Session } from "../session/session.ts";

const verbs: Record<Decision, string> = { approve: "approved", reject: "rejected" };

/** Answers a deploy that waits for approval, and makes that the command's result. */
export async function answer(
  session: Session,
  id: string,
  decision: Decision,
  reason: string | undefined,
): Promise<void> {
  if (isRolloutId(id))
    throw new UsageError(`${id} is a rollout. Answer one of its deploys, which "towline approvals" lists.`);
  if (!AnswerReason.optional().safeParse(reason).success)
    throw new UsageError(`--reason takes at most ${AnswerReason.maxLength} characters.`);
  const deploy = await (await session.client()).answer(id, decision, { reason });
  const { approvals = [], approvalRules = [] } = deploy;
  const needs = approvalRules.map(describeRule).join(", and by ");
  const rest = awaitsApproval(deploy)
    ? ` It needs approval by ${needs}, and has that of ${approvals.join(", ")}.`
    : "";
  session.terminal.result({ deploys: [deploy] }, [
    [styled("bold", laneOf(deploy)), `: deploy ${id} ${verbs[decision]}.${rest}`],
  ]);
}
