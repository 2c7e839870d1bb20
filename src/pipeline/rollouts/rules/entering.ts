import { isAtSafeguard } from "../../lanes/hold.ts";
import { isSoaking, isUnasked, type Member, membersOf, type RolloutRecord, type Step } from "../record.ts";
import type { Sight } from "../sight.ts";

/** What a rollout does about another as it comes to a step. */
export type Encounter = "pass" | "wait" | "supersede";

export function encounter(
  own: RolloutRecord,
  other: RolloutRecord,
  isOlder: boolean,
  sight: Sight,
): Encounter {
  if (other.restoring) return "wait";
  const [step, theirs] = [own.steps[own.at], other.steps[other.at]];
  if (other.state !== "running" || !step || !theirs || !shareTarget(step, theirs)) return "pass";
  const hasEntered = theirs.enteredAt !== undefined;
  if (!isOlder) return hasEntered ? "wait" : "pass";
  // It is abandoned only if this one gets as far as changing something.
  if (isSoaking(theirs)) return own.at === 0 && !isUnasked(own) ? "pass" : "wait";
  if (hasEntered && !onlyWaits(theirs, sight)) return "wait";
  if (other.release) return covers(own, other) ? "supersede" : "wait";
  // That one has yet to look for the newest revision. Explicit requests keep their order.
  return !isUnasked(own) && (isUnasked(other) || hasEntered) ? "pass" : "wait";
}

function shareTarget(a: Step, b: Step): boolean {
  const targets = new Set(a.members.map(({ target }) => target));
  return b.members.some(({ target }) => targets.has(target));
}

/** It has changed nothing, and will not until someone acts, or a freeze or an outage ends. */
function onlyWaits({ members }: Step, sight: Sight): boolean {
  const released = members.filter(({ ended, leave }) => !ended && leave !== "wait");
  return (
    !members.some(({ changed }) => changed) &&
    released.some((member) => isStuck(member, sight)) &&
    released.every((member) => isStuck(member, sight) || isCued(member, sight))
  );
}

function isStuck({ deploy, target }: Member, { heads, lanes }: Sight): boolean {
  const hold = heads.get(deploy)?.hold;
  if (hold?.on === "retry") return true;
  const isAside = lanes.get(target)?.aside.some(({ id, awaits }) => id === deploy && awaits === "wake");
  return (
    !!isAside &&
    (hold?.on === "rollout" ? hold.awaits === "resume" : isAtSafeguard(hold) || hold?.on === "dependency")
  );
}

function isCued({ deploy, leave }: Member, { heads }: Sight): boolean {
  return leave !== "write" && heads.get(deploy)?.hold?.on === "rollout";
}

/** Whether `newer` will do all that is left of `older`. */
function covers(newer: RolloutRecord, older: RolloutRecord): boolean {
  const own = new Map(membersOf(newer).map((member) => [member.target, member]));
  return older.steps
    .slice(older.at)
    .flatMap(({ members }) => members)
    .every(({ target, ended }) => ended || (own.has(target) && !own.get(target)?.ended));
}
