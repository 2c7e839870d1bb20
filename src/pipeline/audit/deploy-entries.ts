import type { AuditEntry, AuditOutcome } from "../../model/audit.ts";
import { isFinal, type Trigger } from "../../model/deploy.ts";
import { fieldsSet } from "../../model/options.ts";
import { historyOf, isLater, type Lane } from "../lanes/lane.ts";
import { type DeployHead, isAutomatic, kindOf } from "../lanes/record.ts";
import { isRemoval, isRollback } from "../lanes/releases.ts";

// What the audit log is told of deploys, and what is left out.

/** Who did something. Not every caller can say by which way. */
export type Author = Pick<Trigger, "by"> & Partial<Trigger>;

/** For something that was done to a deploy, by default by its requester. */
export function entryOn(
  { id, terms, revision }: DeployHead,
  deed: Pick<AuditEntry, "action" | "outcome" | "reason">,
  { by, kind: via }: Author = terms.trigger,
): AuditEntry {
  return {
    by,
    via,
    ...deed,
    app: terms.app,
    target: terms.target,
    deploy: id,
    rollout: terms.rollout,
    revision,
  };
}

/** For a request that enters its lane. One that only reads, or that no one made, is recorded when it ends, if at all. */
export function entriesOnRequest(deploy: DeployHead, { isRetry = false, isAccepted = true }): AuditEntry[] {
  if (isAutomatic(deploy)) return [];
  const { kind, options } = deploy.terms;
  const entries: AuditEntry[] = [];
  if (isRetry || (isAccepted && kindOf(deploy).writes))
    entries.push(withTerms(deploy, { action: isRetry ? "retry" : kind, outcome: "accepted" }));
  if (options.override !== undefined)
    entries.push(entryOn(deploy, { action: "override", outcome: "accepted", reason: options.override }));
  return entries;
}

/** For a deploy that has just ended. One that writes needs its lane's history. */
export function entryOnEnd(
  deploy: DeployHead,
  lane: Lane,
  ending: { state: AuditOutcome; reason?: string },
): AuditEntry | undefined {
  if (!(isAutomatic(deploy) ? isNews(deploy, lane) : isOwnRequest(deploy))) return undefined;
  const { terms, refused, error } = deploy;
  const outcome = refused ? "refused" : ending.state;
  const reason = ending.reason ?? error?.message ?? terms.options.override;
  return { ...withTerms(deploy, { action: terms.kind, outcome, reason }), gate: refused?.gate };
}

function withTerms(deploy: DeployHead, deed: Parameters<typeof entryOn>[1]): AuditEntry {
  const { ref, basedOn, ownSpec, options } = deploy.terms;
  const names = [...fieldsSet(options), ...(ownSpec ? ["specs"] : [])];
  return { ...entryOn(deploy, deed), ref, basedOn, options: names.length > 0 ? names : undefined };
}

/** Whether the end of an explicit deploy tells something of what a person asked for. */
function isOwnRequest(deploy: DeployHead): boolean {
  const { purpose } = kindOf(deploy);
  // The suspension itself was recorded as it began or ended. This only copies it to the cluster.
  if (purpose === "suspension") return deploy.state !== "succeeded";
  // A command makes these on its way to what it was asked.
  if (purpose === "listing" || purpose === "children") return deploy.terms.trigger.kind === "api";
  return purpose !== "history";
}

/** Whether an automatic deploy has changed something, or met something new. */
function isNews(deploy: DeployHead, lane: Lane): boolean {
  const { state, effect, minor, refused } = deploy;
  if (!kindOf(deploy).writes) return false;
  if (refused) return !repeatsRefusal(deploy, lane);
  if (effect === "changed") return true;
  return !minor && (state === "succeeded" || state === "failed" || isRollback(deploy) || isRemoval(deploy));
}

function repeatsRefusal(deploy: DeployHead, lane: Lane): boolean {
  const last = historyOf(lane).find(
    (other) => isLater(deploy, other) && isFinal(other.state) && (other.refused || !other.minor),
  );
  return !!last && isAutomatic(last) && last.refused?.reason === deploy.refused?.reason;
}
