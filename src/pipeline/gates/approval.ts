import { type ApprovalRule, describeRule, mayAnswer } from "../../model/approval.ts";
import { sha256 } from "../../model/digest.ts";
import type { Answer, Lane } from "../lanes/lane.ts";
import { sharedQueues } from "../lanes/queues.ts";
import { isAutomatic } from "../lanes/record.ts";
import type { Gate, Question } from "./gate.ts";

type Asker = Question["deploy"];

/** Only a deploy from the source has rules. It comes to wait at `plan`, and at its turn only stays as it is. */
export const approval: Gate = {
  moments: ["submission", "plan", "write"],
  ask({ moment, deploy, lane, changesNothing }) {
    const { safeguards, hold } = deploy;
    if (!safeguards?.approvals.length || deploy.content === undefined || changesNothing) return undefined;
    const rejection = rejectionOf(deploy, lane);
    if (rejection) return { answer: "refuse", reason: describeRejection(rejection, deploy) };
    const isWaiting = hold?.on === "approval" && hold.against === lane.writer;
    const [rule] =
      moment === "plan" || (moment === "submission" && isWaiting) ? unmetRules(deploy, lane) : [];
    if (!rule) return undefined;
    if (safeguards.lacksApprovers || deploy.queues !== sharedQueues) {
      return {
        answer: "refuse",
        reason: `${lane.name} needs approval by ${describeRule(rule)}, and no second person can answer here. Send it to a server where one can, or have an admin deploy with --override REASON.`,
      };
    }
    const given = approversFor(rule, deploy, lane);
    const reason = `approval by ${describeRule(rule)}${given.length > 0 ? ` (so far ${given.join(", ")})` : ""}`;
    return { answer: "hold", hold: { on: "approval", reason, against: lane.writer } };
  },
};

/** The same for all deploys that would do the same. */
export function approvalKey({ content, safeguards }: Asker): string | undefined {
  return content && safeguards && sha256(`${content} ${safeguards.scope}`).slice(0, 32);
}

export function unmetRules(deploy: Asker, lane: Lane): ApprovalRule[] {
  const rules = deploy.safeguards?.approvals ?? [];
  return rules.filter((rule) => approversFor(rule, deploy, lane).length < rule.count);
}

/** All whose approval counts toward one of the deploy's rules. */
export function approversOf(deploy: Asker, lane: Lane): string[] {
  return [...new Set(deploy.safeguards?.approvals.flatMap((rule) => approversFor(rule, deploy, lane)))];
}

export function isRequester(name: string, deploy: Asker): boolean {
  return !isAutomatic(deploy) && deploy.terms.trigger.by === name;
}

export function describeRejection({ by, reason }: Answer, { terms }: Asker): string {
  return `${by} rejected these changes (${reason}). Change them, or ask again with "towline deploy ${terms.app}".`;
}

export function approversFor(rule: ApprovalRule, deploy: Asker, lane: Lane): string[] {
  const counts = (answer: Answer): boolean =>
    answer.decision === "approve" &&
    (!answer.forStep || !!rule.ofStep) &&
    !isRequester(answer.by, deploy) &&
    mayAnswer({ ...answer, name: answer.by }, rule);
  return [
    ...new Set(
      answersTo(deploy, lane)
        .filter(counts)
        .map(({ by }) => by),
    ),
  ];
}

/** To ask by name, after the rejection, is to ask again. */
function rejectionOf(deploy: Asker, lane: Lane): Answer | undefined {
  return answersTo(deploy, lane).findLast(
    ({ decision, at }) => decision === "reject" && (isAutomatic(deploy) || at >= deploy.createdAt),
  );
}

function answersTo(deploy: Asker, { answers }: Lane): Answer[] {
  const key = approvalKey(deploy);
  return answers.filter(({ subject }) => subject === key || subject === deploy.id);
}
