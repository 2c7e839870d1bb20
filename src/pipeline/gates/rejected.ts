import { isAutomatic, kindOf } from "../lanes/record.ts";
import type { Gate } from "./gate.ts";

/** What `rollback: onFailure` has undone comes back only if someone asks for it. */
export const rejected: Gate = {
  moments: ["write"],
  ask({ deploy, lane }) {
    const isRejected = deploy.content !== undefined && deploy.content === lane.rejected;
    if (!isRejected || !isAutomatic(deploy) || kindOf(deploy).purpose !== "source") return undefined;
    return {
      answer: "refuse",
      reason: `These objects failed before and were rolled back. Change them, or run "towline deploy ${deploy.terms.app}".`,
    };
  },
};
