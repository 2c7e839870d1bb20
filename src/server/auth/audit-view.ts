import type { AuditEvent, AuditScope } from "../../model/audit.ts";
import { hasRole } from "../../model/grants.ts";
import { DeployKind, kinds } from "../../model/kinds.ts";
import { appsOfFreezeSeenBy } from "./many-lanes.ts";
import { withoutOtherApps } from "./other-apps.ts";
import { type Principal, seesEveryLane, seesLane } from "./principal.ts";

/** An entry that names no target, or no app, is for those who see all of them. */
export function seesAuditScope(principal: Principal, scope: AuditScope): boolean {
  const { app = "*", target = "*", apps, targets } = scope;
  if (apps && targets) return appsOfFreezeSeenBy(principal, { apps, targets }).length > 0;
  return seesLane(principal, { app, target });
}

/** For an entry whose scope the principal sees. */
export function auditEventAsSeenBy(principal: Principal, event: AuditEvent): AuditEvent {
  const { by, action, outcome, reason, app = "*", target = "*", apps, targets } = event;
  const shownTo = kinds[DeployKind.catch("deploy").parse(action)].shownTo;
  // A denial may list the apps that its caller has instead.
  const isOthersDenial = outcome === "denied" && by !== principal.name && !seesEveryLane(principal);
  const hidesReason = isOthersDenial || (shownTo && !hasRole(principal, shownTo, { app, target }));
  return withoutOtherApps(principal, {
    ...event,
    reason: hidesReason ? undefined : reason,
    apps: apps && targets && appsOfFreezeSeenBy(principal, { apps, targets }),
  });
}
