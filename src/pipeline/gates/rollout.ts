import type { Hold } from "../lanes/hold.ts";
import { type Leave, reaches } from "../lanes/record.ts";
import type { Gate, Question } from "./gate.ts";

/** A rollout's member goes as far as its cue says. `../rollouts/` decides that. */
export const rollout: Gate = {
  moments: ["submission", "start", "plan", "write"],
  ask(question) {
    const { deploy, lane } = question;
    const { cue, terms } = deploy;
    if (terms.rollout === undefined) return undefined;
    const leave = cue?.leave ?? "wait";
    if (!reaches(leave, needed(question))) {
      const reason = cue?.reason ?? `rollout ${terms.rollout} to begin`;
      const hold: Hold = {
        on: "rollout",
        reason,
        until: cue?.until,
        awaits: leave === "plan" ? "turn" : "step",
      };
      return { answer: "hold", hold };
    }
    const revision = cue?.release?.revision;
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

function needed({ moment, deploy: { stage, hold }, changesNothing }: Question): Leave {
  if (moment === "plan") return changesNothing ? "plan" : "write";
  // It has come as far as `plan` before, and need not be run to get there again.
  const hasPlanned = hold?.on === "approval" || (hold?.on === "rollout" && hold.awaits === "turn");
  if (moment === "submission" && hasPlanned) return "write";
  return stage === "apply" ? "plan" : "resolve";
}
