import type { Gate } from "./gate.ts";

/** A later target of a rollout gets only what has passed the steps before it, however it is asked for. */
export const order: Gate = {
  moments: ["write"],
  ask({ deploy, app }) {
    if (!app?.unproven) return undefined;
    return {
      answer: "refuse",
      reason: `${app.unproven}, which comes before ${deploy.terms.target}. Run "towline deploy ${deploy.terms.app}" for all targets, promote what has passed with --promote, or have an admin deploy with --override REASON.`,
    };
  },
};
