import { kindOf } from "../lanes/record.ts";
import type { Gate } from "./gate.ts";

/**
 * A later deploy can have an older revision than one that this lane has deployed meanwhile: if it shares that with its
 * request's other targets, or stood aside while an earlier deploy looked its ref up again.
 */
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
    if (resolvedAt >= (lane.attemptedAt ?? 0) || revision === lane.attempted) return undefined;
    // That deploy did not finish, and may have left the rest to this one.
    const reason = `This target has begun to get a newer revision, ${lane.attempted}, so ${terms.fleet ? `it leaves the others at ${revision}` : "this deploy looks again"}.`;
    return { answer: "refetch", reason };
  },
};
