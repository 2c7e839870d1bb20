import { kinds } from "../../model/kinds.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Terms } from "../lanes/record.ts";
import { kindOf } from "../lanes/record.ts";
import { approval } from "./approval.ts";
import { barred } from "./barred.ts";
import { confirmed } from "./confirmed.ts";
import { correction } from "./correction.ts";
import { definition } from "./definition.ts";
import { dependencies } from "./dependencies.ts";
import { formerTool } from "./former-tool.ts";
import { freeze } from "./freeze.ts";
import type { Gate, GateAnswer, Question, Refuse } from "./gate.ts";
import { newest } from "./newest.ts";
import { order } from "./order.ts";
import { outranked } from "./outranked.ts";
import { overtaken } from "./overtaken.ts";
import { preview } from "./preview.ts";
import { rejected } from "./rejected.ts";
import { rolledBack } from "./rolled-back.ts";
import { rollout } from "./rollout.ts";
import { approvalsOf } from "./safeguards.ts";
import { suspension } from "./suspension.ts";

/** "May this deploy go on?" The first gate that does not let it pass decides. Its name is what users see. */
const gates: Record<string, Gate> = {
  approval,
  rollout,
  suspension,
  outranked,
  "rolled-back": rolledBack,
  confirmed,
  correction,
  barred,
  preview,
  "former-tool": formerTool,
  dependencies,
  definition,
  newest,
  overtaken,
  rejected,
  order,
  freeze,
};

/** A deploy that only reads has no gates. One that has begun to write has passed them for good, but can lose the inventory. */
export function askGates(question: Question): GateAnswer | undefined {
  const { deploy, moment } = question;
  if (!kindOf(deploy).writes || (deploy.admittedAt !== undefined && moment !== "inventory")) return undefined;
  for (const [gate, { moments, ask }] of Object.entries(gates)) {
    const answer = moments.includes(moment) ? ask(question) : undefined;
    if (answer) return { ...answer, gate };
  }
  return undefined;
}

export function refusalAtSubmission(
  deploy: Question["deploy"],
  lane: Lane,
): (Refuse & GateAnswer) | undefined {
  const answer = askGates({ moment: "submission", deploy, lane });
  return answer?.answer === "refuse" ? answer : undefined;
}

/** For a trigger, which submits nothing that would only be refused. `content` is what the deploy would write. */
export function wouldRefuse(
  {
    kind,
    trigger,
    spec,
    content,
  }: Pick<Terms, "kind" | "trigger"> & { spec: AppSpec; content?: string | undefined },
  lane: Lane,
): boolean {
  const { app, target, cluster } = spec;
  const deploy = {
    id: "",
    terms: { kind, trigger, app, target, cluster, options: {} },
    createdAt: lane.now,
    content,
    ...(kinds[kind].purpose === "source" && { safeguards: { ...approvalsOf(spec), after: [] } }),
  };
  return (["submission", "write"] as const).some(
    (moment) => askGates({ moment, deploy, lane })?.answer === "refuse",
  );
}
