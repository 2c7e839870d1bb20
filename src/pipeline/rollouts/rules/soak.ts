import type { Health } from "../../../model/health.ts";
import { findMarks, type Ledger, type Member, type RolloutRecord, type Soak, type Step } from "../record.ts";
import type { Turn } from "../sight.ts";

export type SoakResult =
  { is: "passed" | "soaking" } | { is: "degraded" | "unwell"; member: Member; reason: string };

/** Without a watcher, the cluster is read this often. A longer gap than `longestGapMs` proves nothing. */
const probeEveryMs = (soakMs: number): number => Math.min(Math.max(soakMs / 10, 500), 15_000);
const longestGapMs = 60_000;

/** For a step whose deploys have all succeeded. */
export function judgeSoak(rollout: RolloutRecord, step: Step, ledger: Ledger, turn: Turn): SoakResult {
  if (step.soakMs === 0) return { is: "passed" };
  const ends: number[] = [];
  for (const member of step.members) {
    member.soak ??= {};
    const { soak, target } = member;
    const degradation = takeNews(member, soak, beginning(member, step), turn);
    if (degradation !== undefined)
      return { is: "degraded", member, reason: `${target} was degraded during its soak: ${degradation}` };
    if (soak.unwell && turn.now - soak.unwell.since >= rollout.timeoutMs) {
      const reason = `${target} has not been known to be healthy for ${rollout.timeoutMs / 1000}s: ${soak.unwell.message}`;
      return { is: "unwell", member, reason };
    }
    if (soak.unwell) turn.dueAt(soak.unwell.since + rollout.timeoutMs);
    const hasPassed = !member.changed && findMarks(ledger, target)?.passed.includes(member.content ?? "");
    const isSkipped = hasPassed && soak.healthySince === beginning(member, step);
    ends.push((soak.healthySince ?? Number.POSITIVE_INFINITY) + (isSkipped ? 0 : step.soakMs));
  }
  const end = Math.max(...ends);
  step.soakUntil = Number.isFinite(end) ? end : undefined;
  if (step.members.every(({ soak }) => (soak?.seenAt ?? 0) >= end)) return { is: "passed" };
  for (const member of step.members) planLook(member, step, end, turn);
  return { is: "soaking" };
}

/** While others of its step are still being deployed, only a watcher tells of one that has ended. */
export function degradedEarly(step: Step, turn: Turn): SoakResult | undefined {
  for (const member of step.soakMs > 0 ? step.members : []) {
    const degraded = turn.verdicts.get(member.target)?.degraded;
    if (member.ended && degraded && degraded.at >= beginning(member, step))
      return { is: "degraded", member, reason: `${member.target} was degraded: ${degraded.message}` };
  }
  return undefined;
}

function beginning({ ended }: Member, { enteredAt = 0 }: Step): number {
  return Math.max(ended?.at ?? 0, enteredAt);
}

/** A verdict from before the deploy ended may be of the release that it replaced, unless it is `healthy`. */
function watched(
  { target }: Member,
  from: number,
  { verdicts }: Turn,
): (Omit<Health, "since"> & { since: number }) | undefined {
  const verdict = verdicts.get(target);
  const counts =
    verdict?.state === "healthy" || (verdict && verdict.state !== "unknown" && verdict.since >= from);
  return counts ? verdict : undefined;
}

/** Gives the cause if the target has been degraded. */
function takeNews(member: Member, soak: Soak, from: number, turn: Turn): string | undefined {
  const degraded = turn.verdicts.get(member.target)?.degraded;
  if (degraded && degraded.at >= from) return degraded.message ?? "";
  const [probed, askedAt] = [turn.probes.get(soak.probe ?? ""), turn.heads.get(soak.probe ?? "")?.createdAt];
  if (probed?.state === "degraded") return probed.message ?? "";
  const verdict = watched(member, from, turn);
  if (probed || verdict) soak.probe = undefined;
  if (verdict) {
    note(soak, verdict, { since: Math.max(from, verdict.since), until: turn.now });
  } else if (probed && askedAt !== undefined) {
    const isUnbroken = !soak.unwell && askedAt - (soak.seenAt ?? from) <= longestGapMs;
    note(soak, probed, { since: isUnbroken ? (soak.healthySince ?? from) : askedAt, until: askedAt });
  }
  return undefined;
}

function note(
  soak: Soak,
  { state, message }: Omit<Health, "since">,
  span: { since: number; until: number },
): void {
  const isHealthy = state === "healthy";
  soak.seenAt = span.until;
  soak.healthySince = isHealthy ? span.since : undefined;
  soak.unwell = isHealthy
    ? undefined
    : { since: soak.unwell?.since ?? span.until, message: message ?? `It is ${state}.` };
}

function planLook(member: Member, step: Step, end: number, turn: Turn): void {
  const { soak = {} } = member;
  const { now } = turn;
  if (watched(member, beginning(member, step), turn)) {
    // Past the end, the step waits only for another target's health check, which tells when it is over.
    if (end > now) turn.dueAt(end);
  } else if (soak.probe === undefined) {
    const { seenAt = 0 } = soak;
    const next = Math.min(seenAt + probeEveryMs(step.soakMs), seenAt < end ? end : Number.POSITIVE_INFINITY);
    if (next <= now) soak.probe = turn.newId();
    else turn.dueAt(next);
  }
}
