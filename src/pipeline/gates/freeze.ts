import { describeFreeze, freezeOn } from "../../model/freeze.ts";
import { isAutomatic, kindOf } from "../lanes/record.ts";
import type { Gate } from "./gate.ts";

/** Rollbacks and corrections pass, since they bring nothing new. */
export const freeze: Gate = {
  moments: ["submission", "start", "write"],
  ask({ deploy, lane }) {
    const { purpose } = kindOf(deploy);
    if ((purpose !== "source" && purpose !== "removal") || deploy.terms.options.override) return undefined;
    const found = freezeOn(lane.freezes, deploy.terms, lane.now);
    if (!found) return undefined;
    const reason = `the end of ${describeFreeze(found)}`;
    if (isAutomatic(deploy))
      return { answer: "hold", hold: { on: "freeze", reason, until: Date.parse(found.until) } };
    return {
      answer: "refuse",
      reason: `${lane.name} is under ${describeFreeze(found)} until ${found.until}. An admin can pass it once, with --override REASON.`,
    };
  },
};
