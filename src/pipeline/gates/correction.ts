import { kindOf } from "../lanes/record.ts";
import { obstacleToCorrection } from "../lanes/releases.ts";
import type { Gate } from "./gate.ts";

/** A correction restores only the release that the cluster was last given. */
export const correction: Gate = {
  moments: ["submission", "start", "write"],
  ask({ deploy, lane }) {
    if (kindOf(deploy).purpose !== "drift") return undefined;
    const applied = lane.deploys.get(lane.applied ?? "");
    const isOutdated = applied ? applied.content !== deploy.content : lane.applied === undefined;
    const reason = isOutdated
      ? `${lane.name} has changed since its drift was found, so nothing was corrected.`
      : obstacleToCorrection(lane);
    return reason === undefined ? undefined : { answer: "refuse", reason };
  },
};
