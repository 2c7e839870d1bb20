import { kindOf } from "../lanes/record.ts";
import type { Gate } from "./gate.ts";

/** The revision that a request's targets share can be older than one that this lane has deployed meanwhile. */
export const newest: Gate = {
  moments: ["write"],
  ask({ deploy, lane }) {
    const { terms, revision, resolvedAt } = deploy;
    const isPinned = !!(terms.options.ref ?? terms.basedOn ?? terms.shown ?? terms.rollout);
    if (kindOf(deploy).purpose !== "source" || isPinned || resolvedAt === undefined) return undefined;
    if (lane.applied && resolvedAt < (lane.resolvedAt ?? 0) && revision !== lane.revision) {
      const reason = `Deploy ${lane.applied} has applied a newer revision, ${lane.revision}.`;
      return { answer: "supersede", by: lane.applied, reason };
    }
    if (!terms.fleet || resolvedAt >= (lane.attemptedAt ?? 0) || revision === lane.attempted)
      return undefined;
    // That deploy did not finish, and may have left the rest to this one.
    const reason = `This target has begun to get a newer revision, ${lane.attempted}, so it leaves the others at ${revision}.`;
    return { answer: "refetch", reason };
  },
};
