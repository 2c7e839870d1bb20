import type { Freeze, FreezeStatus } from "../../model/freeze.ts";
import { mayOverlap } from "../../model/pattern.ts";
import type { Role } from "../../model/role.ts";
import type { Rollout } from "../../model/rollout.ts";
import { withoutOtherApps } from "./other-apps.ts";
import { type Principal, seesLane } from "./principal.ts";
import { requireRole } from "./rights.ts";

// Rights over what concerns many lanes at once: rollouts and freezes.

/** A pattern is taken as a name, so a grant must be at least as wide. */
export function requireRoleOver(
  principal: Principal,
  least: Role,
  { apps, targets }: Pick<Freeze, "apps" | "targets">,
  subject: string,
): void {
  for (const app of apps)
    for (const target of targets) requireRole(principal, least, { app, target }, subject);
}

/** Without the targets that the principal does not see, or words that may tell of them. Nothing if that leaves none. */
export function rolloutAsSeenBy(principal: Principal, rollout: Rollout): Rollout | undefined {
  const sees = ({ target }: { target: string }): boolean => seesLane(principal, { app: rollout.app, target });
  const all = rollout.steps.flatMap(({ targets }) => targets);
  if (!all.some(sees)) return undefined;
  if (all.every(sees)) return withoutOtherApps(principal, rollout);
  const stopped = rollout.steps.find(({ state }) => state === "stopped");
  return withoutOtherApps(principal, {
    ...rollout,
    ...(stopped && !stopped.targets.every(sees) && { reason: `It stopped at step ${stopped.number}.` }),
    steps: rollout.steps.map(({ targets, waitingFor, ...step }) => ({
      ...step,
      ...(targets.every(sees) && { waitingFor }),
      targets: targets.filter(sees),
    })),
  });
}

/** With only the patterns of apps that may concern the principal. Nothing if it concerns none of their lanes. */
export function freezeAsSeenBy(principal: Principal, freeze: FreezeStatus): FreezeStatus | undefined {
  const apps = appsOfFreezeSeenBy(principal, freeze);
  return apps.length > 0 ? { ...freeze, apps } : undefined;
}

export function appsOfFreezeSeenBy(
  { grants }: Principal,
  freeze: Pick<Freeze, "apps" | "targets">,
): string[] {
  const near = grants.filter(({ targets }) => freeze.targets.some((target) => mayOverlap(target, targets)));
  return freeze.apps.filter((app) => near.some((grant) => mayOverlap(app, grant.apps)));
}
