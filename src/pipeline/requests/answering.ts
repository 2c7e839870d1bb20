import { type Approver, type Decision, describeRule, mayAnswer } from "../../model/approval.ts";
import { ConflictError, FieldError, ForbiddenError } from "../../model/errors.ts";
import type { Backend } from "../backend.ts";
import { approversFor, isRequester, unmetRules } from "../gates/approval.ts";
import type { LaneChange } from "../lanes/change.ts";
import { type Answer, type Lane, laneName } from "../lanes/lane.ts";
import type { DeployHead, DeployRecord } from "../lanes/record.ts";
import type { Transaction } from "../lanes/transactions.ts";
import { recordAnswer } from "../lanes/transitions/approvals.ts";
import { wake } from "../lanes/transitions/turns.ts";

/** Approves or rejects a deploy that waits for that, and with it the rest of its step, if the step's rule names the approver. */
export async function answerDeploy(
  backend: Backend,
  id: string,
  { decision, reason, approver }: { decision: Decision; reason: string | undefined; approver: Approver },
): Promise<void> {
  const record = await backend.records.get(id);
  const rules = (record.safeguards?.approvals ?? []).filter((rule) => mayAnswer(approver, rule));
  checkMayAnswer(record, approver, rules.length > 0);
  if (decision === "reject" && !reason) throw new FieldError("reason", "is missing. Say why you reject it.");
  const groups = approver.groups.filter((group) => rules.some(({ by }) => by?.includes(group)));
  const answer = { decision, reason, by: approver.name, groups, isDeployer: approver.isDeployer };
  const own: Transaction = {
    lane: record.lane,
    ids: [id],
    withHistory: true,
    decide(change): void {
      checkWaits(change.lane.deploys.get(id) ?? record, change.lane, approver, decision);
      give(change, id, answer);
    },
  };
  const others = rules.some(({ ofStep }) => ofStep) ? await restOfStep(backend, record) : [];
  const shared = others.map(
    ({ lane, deploy }): Transaction => ({
      lane,
      ids: [deploy],
      decide(change): void {
        const head = change.lane.deploys.get(deploy);
        if (head && !head.finishedAt && head.admittedAt === undefined)
          give(change, deploy, { ...answer, forStep: true });
      },
    }),
  );
  await backend.lanes.change([own, ...shared]);
}

function give(change: LaneChange, id: string, answer: Omit<Answer, "subject" | "at">): void {
  recordAnswer(change, id, answer);
  wake(change);
}

function checkMayAnswer(record: DeployRecord, { name }: Approver, isNamed: boolean): void {
  const [rule] = record.safeguards?.approvals ?? [];
  if (!rule) throw new ConflictError(`Deploy ${record.id} needs no approval.`);
  if (isRequester(name, record))
    throw new ForbiddenError(
      `${name} asked for deploy ${record.id}, so someone else must answer it. To withdraw it, cancel it.`,
    );
  if (!isNamed)
    throw new ForbiddenError(
      `Deploy ${record.id} needs approval by ${describeRule(rule)}, and ${name} is not among them.`,
    );
}

function checkWaits(deploy: DeployHead, lane: Lane, approver: Approver, decision: Decision): void {
  const { id, state, hold, waitingFor, supersededBy } = deploy;
  const unmet = unmetRules(deploy, lane);
  if (hold?.on !== "approval" || hold.against !== lane.writer || unmet.length === 0) {
    const how = supersededBy
      ? ` by deploy ${supersededBy}`
      : state === "waiting" && hold?.on !== "approval"
        ? ` for ${waitingFor}`
        : "";
    throw new ConflictError(`Deploy ${id} does not wait for approval. It is ${state}${how}.`);
  }
  const open = unmet.filter(
    (rule) => mayAnswer(approver, rule) && !approversFor(rule, deploy, lane).includes(approver.name),
  );
  if (decision === "approve" && open.length === 0)
    throw new ConflictError(
      `An approval by ${approver.name} adds nothing to deploy ${id}. It waits for ${waitingFor}.`,
    );
}

async function restOfStep(
  { rollouts }: Backend,
  { id, terms }: DeployRecord,
): Promise<{ lane: string; deploy: string }[]> {
  const [rollout] = await rollouts.storage.findAll(terms.rollout ? [terms.rollout] : []);
  const step = rollout?.steps.find(({ members }) => members.some(({ deploy }) => deploy === id));
  return (step?.members ?? [])
    .filter(({ deploy }) => deploy !== id)
    .map(({ target, deploy }) => ({ lane: laneName({ app: terms.app, target }), deploy }));
}
