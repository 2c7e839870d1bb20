import { isFinal } from "../../model/deploy.ts";
import { isAutomatic, kindOf } from "../lanes/record.ts";
import { rollbackInEffect } from "../lanes/releases.ts";
import type { Gate } from "./gate.ts";

/** Two people who see one fault both roll back, and so does one whose first reply was lost. That is one rollback. */
export const rolledBack: Gate = {
  moments: ["submission"],
  ask({ deploy, lane }) {
    const { app, options } = deploy.terms;
    const isNew = !lane.deploys.has(deploy.id);
    if (kindOf(deploy).purpose !== "restore" || options.to !== undefined || !isNew) return undefined;
    const earlier = rollbackInEffect(lane);
    if (!earlier || (isFinal(earlier.state) && earlier.state !== "succeeded")) return undefined;
    const state = isFinal(earlier.state) ? "has already been" : "is already being";
    const who = isAutomatic(earlier) ? "after a failure" : `by ${earlier.terms.trigger.by}`;
    return {
      answer: "refuse",
      reason: `${lane.name} ${state} rolled back ${who}, to deploy ${earlier.terms.basedOn}, so nothing was changed. To go further back, choose a deploy from "towline history ${app}" and give it with --to.`,
    };
  },
};
