import type { Cue } from "../lanes/record.ts";
import { isSoaking, type Member, type RolloutRecord, type Step } from "./record.ts";

export function cueFor(rollout: RolloutRecord, step: Step, { leave }: Member): Cue {
  const { release, steps, at, id } = rollout;
  const current = steps[at];
  const isNext = steps[at + 1] === step && !!current && isSoaking(current);
  let reason = `its turn in rollout ${id}`;
  if (isNext) reason = `the soak of ${nameOf(current)}, in rollout ${id}`;
  else if (step !== current) reason = `step ${step.number} of rollout ${id}`;
  else if (step.behind) reason = `rollout ${step.behind}, which is ahead at this step`;
  return {
    ...{ step: step.number, leave, reason },
    ...(isNext && current.soakUntil !== undefined && { until: current.soakUntil }),
    ...(release && {
      release: { revision: release.revision, resolvedAt: release.resolvedAt, images: release.images },
    }),
  };
}

function nameOf({ members, number }: Step): string {
  return members.length <= 3 ? members.map(({ target }) => target).join(", ") : `step ${number}`;
}
