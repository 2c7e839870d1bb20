import type { ApprovalRule } from "../../model/approval.ts";
import type { ApprovalRequest } from "../../model/lane-summary.ts";
import type { Backend } from "../backend.ts";
import { approversFor, unmetRules } from "../gates/approval.ts";
import { asideIn, type Lane } from "../lanes/lane.ts";
import { type DeployHead, isAutomatic } from "../lanes/record.ts";

/** A deploy that waits for approval, with what it takes to tell whose answer would count. */
export interface PendingApproval extends Omit<ApprovalRequest, "deploys"> {
  id: string;
  target: string;
  /** Absent if no one asked for it. */
  requester: string | undefined;
  unmet: { rule: ApprovalRule; approvers: string[] }[];
}

export async function pendingApprovals(
  { lanes, records }: Backend,
  names: readonly string[],
): Promise<PendingApproval[]> {
  const describe = async (deploy: DeployHead, lane: Lane): Promise<PendingApproval> => {
    const { id, terms, createdAt, revision, waitingFor, cue } = deploy;
    const { app, target, trigger, rollout } = terms;
    return {
      ...{ id, app, target, trigger, rollout, revision, waitingFor, step: cue?.step },
      createdAt: new Date(createdAt).toISOString(),
      subject: (await records.findWithoutObjects(id))?.subject,
      requester: isAutomatic(deploy) ? undefined : trigger.by,
      unmet: unmetRules(deploy, lane).map((rule) => ({ rule, approvers: approversFor(rule, deploy, lane) })),
    };
  };
  const waiting = (lane: Lane): DeployHead[] => asideIn(lane).filter(({ hold }) => hold?.on === "approval");
  const read = await lanes.readAll(names);
  return Promise.all(read.flatMap((lane) => waiting(lane).map((deploy) => describe(deploy, lane))));
}
