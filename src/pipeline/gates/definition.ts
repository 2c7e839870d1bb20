import type { Gate } from "./gate.ts";

/** One commit can change an app's files and its definition, and the old definition must not meet the new files. */
export const definition: Gate = {
  moments: ["fetched"],
  ask({ deploy, lane, app }) {
    const current = app?.definition;
    if (!current) return undefined;
    if ("isGone" in current)
      return { answer: "refuse", reason: `${lane.name} is no longer defined for ${deploy.terms.cluster}.` };
    if (current.spec === deploy.spec) return undefined;
    return {
      answer: "refetch",
      definition: current,
      reason: "The app's definition has changed, so it begins again with the new one.",
    };
  },
};
