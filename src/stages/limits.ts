import type { Limits } from "../model/team.ts";
import type { StageContext } from "./stage.ts";

/**
 * All that confines the deploy; empty for an app in no team. The worker works it out for each run, from its own
 * config and the catalogue as they are now, so no stored or sent spec can bring looser limits with it.
 */
export function limitsOf(context: StageContext): readonly Limits[] {
  return context.limits;
}
