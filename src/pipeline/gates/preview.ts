import { kindOf } from "../lanes/record.ts";
import type { Gate } from "./gate.ts";

/** Nothing would remove what a retry, a rollback or a correction brought back of a preview that has ended. */
export const preview: Gate = {
  moments: ["start"],
  ask({ deploy, lane, app }) {
    if (!app?.isEndedPreview || kindOf(deploy).purpose === "removal") return undefined;
    return { answer: "refuse", reason: `The preview ${lane.name} has ended.` };
  },
};
