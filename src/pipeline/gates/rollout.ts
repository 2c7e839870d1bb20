import { type Leave, openingMs, reaches } from "../lanes/record.ts";
import type { Answer, Gate, Question } from "./gate.ts";

/** A rollout's member goes as far as its cue says. `../rollouts/` decides that. */
export const rollout: Gate = {
  moments: ["submission", "start", "plan", "write"],
  ask(question) {
    const { deploy, lane } = question;
    const { cue, terms } = deploy;
    if (terms.rollout === undefined) return undefined;
    if (!cue) return withoutCue(question);
    if (!reaches(cue.leave, needed(question))) {
      const { reason, until, leave } = cue;
      const awaits = leave === "plan" ? "turn" : "step";
      return { answer: "hold", hold: { on: "rollout", reason, until, awaits } };
    }
    const revision = cue.release?.revision;
    if (
      deploy.sources !== "deployed" ||
      revision === undefined ||
      revision === (deploy.revision ?? lane.revision)
    )
      return undefined;
    return {
      answer: "refuse",
      reason: `The triggers of ${lane.name} let only images change, and rollout ${terms.rollout} has another revision, ${revision}. Run "towline deploy ${terms.app}".`,
    };
  },
};

/** No cue comes if the rollout has given the member up, or if a failover has lost the rollout and not the member. */
function withoutCue({ deploy: { terms, createdAt }, lane }: Question): Answer {
  const until = createdAt + 2 * openingMs;
  if (lane.now >= until)
    return {
      answer: "refuse",
      reason: `Rollout ${terms.rollout} was lost before it began. Run "towline deploy ${terms.app}".`,
    };
  const reason = `rollout ${terms.rollout} to begin`;
  return { answer: "hold", hold: { on: "rollout", awaits: "cue", reason, until } };
}

function needed({ moment, deploy: { stage, hold }, changesNothing }: Question): Leave {
  if (moment === "plan") return changesNothing ? "plan" : "write";
  // It has come as far as `plan` before, and need not be run to get there again.
  const hasPlanned = hold?.on === "approval" || (hold?.on === "rollout" && hold.awaits === "turn");
  if (moment === "submission" && hasPlanned) return "write";
  return stage === "apply" ? "plan" : "resolve";
}
