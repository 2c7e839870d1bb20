import type { AuditEntry } from "../../model/audit.ts";
import type { Trigger } from "../../model/deploy.ts";
import type { Freeze } from "../../model/freeze.ts";
import type { RolloutRecord } from "../rollouts/record.ts";

// What the audit log is told of rollouts and freezes.

export function entryOnRollout(
  { id, app, release, trigger }: RolloutRecord,
  deed: Pick<AuditEntry, "action" | "outcome" | "reason" | "target">,
  { by, kind: via }: Trigger = trigger,
): AuditEntry {
  return { by, via, ...deed, app, rollout: id, revision: release?.revision };
}

/** For one that was running. Nothing if it still is, or has only given way. */
export function entryOnRolloutEnd(rollout: RolloutRecord): AuditEntry | undefined {
  const { state, minor, reason, culprit } = rollout;
  if (state === "running" || state === "superseded" || minor) return undefined;
  return entryOnRollout(rollout, { action: "rollout", outcome: state, reason, target: culprit });
}

export function entryOnFreeze(
  action: "freeze" | "unfreeze",
  { id, apps, targets, reason, until }: Freeze,
  { by, kind: via }: Trigger,
): AuditEntry {
  const scope = { app: soleName(apps), target: soleName(targets), apps, targets };
  return {
    by,
    via,
    action,
    outcome: "succeeded",
    ...scope,
    freeze: id,
    ...(action === "freeze" && { reason, until }),
  };
}

function soleName([first, ...others]: string[]): string | undefined {
  return others.length > 0 || first?.includes("*") ? undefined : first;
}
