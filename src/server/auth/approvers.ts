import { type Approver, mayAnswer } from "../../model/approval.ts";
import { hasRole, type Scope } from "../../model/grants.ts";
import { groupBy } from "../../model/group-by.ts";
import type { ApprovalRequest } from "../../model/lane-summary.ts";
import type { PendingApproval } from "../../pipeline/views/approvals.ts";
import { type Principal, seesLane } from "./principal.ts";

export function approverIn(principal: Principal, lane: Scope): Approver {
  return { name: principal.name, groups: principal.groups, isDeployer: hasRole(principal, "deployer", lane) };
}

/** Those to which the principal's approval would add, oldest first. A rollout's step is one request. */
export function approvalsFor(principal: Principal, pending: readonly PendingApproval[]): ApprovalRequest[] {
  const own = pending
    .filter((one) => seesLane(principal, one) && wouldCount(approverIn(principal, one), one))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt) || a.target.localeCompare(b.target));
  const requests = groupBy(own, ({ id, rollout, step }) => (rollout ? `${rollout} ${step}` : id));
  return [...requests.values()].map((deploys) => {
    const [{ app, trigger, createdAt, revision, subject, waitingFor, rollout, step }] = deploys;
    return {
      ...{ app, trigger, createdAt, revision, subject, waitingFor, rollout, step },
      deploys: deploys.map(({ id, target }) => ({ id, target })),
    };
  });
}

function wouldCount(approver: Approver, { requester, unmet }: PendingApproval): boolean {
  return (
    approver.name !== requester &&
    unmet.some(({ rule, approvers }) => mayAnswer(approver, rule) && !approvers.includes(approver.name))
  );
}
