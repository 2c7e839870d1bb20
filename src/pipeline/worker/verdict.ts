import type { PoolConfig } from "../../config/config.ts";
import { isAutomatic, type StageName } from "../../model/deploy.ts";
import { Busy, MissingBlobError, messageOf, PermanentError, TransientError } from "../../model/errors.ts";
import type { AttemptResult } from "../../model/statistics.ts";
import { kinds } from "../kinds.ts";
import type { Step } from "../lanes/lanes.ts";
import type { DeployRecord, Fields } from "../lanes/record.ts";

/** What becomes of a deploy after one run of a stage. */
export interface Verdict {
  step: Step;
  fields: Fields;
  /** For a wait: how long. */
  delayMs?: number;
  /** A host for all workers to leave alone. */
  pause?: { name: string; ms: number };
  remark?: { level: "info" | "warn" | "error"; message: string };
}

/** Nothing while the attempt goes on, or if the deploy ends through no fault or merit of the stage. */
export function resultOf({ step, fields }: Verdict): AttemptResult | undefined {
  if (step.kind === "wait") return step.retries ? "retried" : undefined;
  if (step.kind === "move") return fields.rewinds ? "retried" : "succeeded";
  if (step.kind !== "finish" || (step.idle && step.state === "failed")) return undefined;
  return step.state === "succeeded" || step.state === "failed" ? step.state : undefined;
}

const maxBackoffMs = 300_000;
const maxPauseMs = 30_000;
const maxRetryAfterMs = 3_600_000;
const maxRewinds = 3;

/** Doubles with each failure. The upper half is random, so that deploys that failed together do not return together. */
export function backoff(baseMs: number, failures: number, capMs: number, random: number): number {
  return Math.round((Math.min(baseMs * 2 ** failures, capMs) * (1 + random)) / 2);
}

export function failure(stage: StageName, message: string): Verdict {
  return {
    step: { kind: "finish", state: "failed" },
    fields: { error: { stage, message } },
    remark: { level: "error", message },
  };
}

export function supersession(by: string, message: string): Verdict {
  return {
    step: { kind: "finish", state: "superseded" },
    fields: { supersededBy: by },
    remark: { level: "info", message },
  };
}

export function deferral(record: DeployRecord, busy: Busy, random: number, yields = false): Verdict {
  return {
    step: { kind: "wait", yields },
    fields: { waitingFor: busy.message, deferrals: record.deferrals + 1, awaitedLease: busy.lease },
    delayMs: (busy.retryAfterMs ?? 0) + backoff(50, record.deferrals, 2000, random),
  };
}

export interface Circumstances {
  record: DeployRecord;
  stage: StageName;
  pool: PoolConfig;
  /** Between 0 and 1. */
  random: number;
  mask(text: string): string;
}

export function judgeError(error: unknown, circumstances: Circumstances): Verdict {
  const { record, stage, random, mask } = circumstances;
  const message = mask(messageOf(error));
  if (error instanceof Busy) return deferral(record, error, random);
  if (error instanceof MissingBlobError) return rewind(record, stage, message);
  if (error instanceof PermanentError) return failure(stage, message);
  return retry(error instanceof TransientError ? error : undefined, message, circumstances);
}

/** An error of no known kind, such as a full disk, is retried too, though never without end. */
function retry(known: TransientError | undefined, message: string, circumstances: Circumstances): Verdict {
  const { record, stage, pool, random } = circumstances;
  const failures = record.failures + 1;
  const askedMs = Math.min(known?.retryAfterMs ?? 0, maxRetryAfterMs);
  const backoffMs = backoff(pool.backoffMs, record.failures, maxBackoffMs, random);
  const pause = known?.pause
    ? { name: known.pause, ms: askedMs || Math.min(backoffMs, maxPauseMs) }
    : undefined;

  // No one is there to send an automatic request again. It ends when a newer one supersedes it.
  const persists = known && isAutomatic(record.terms.trigger) && kinds[record.terms.kind].writes;
  if (failures >= pool.attempts && !persists) {
    return { ...failure(stage, failures > 1 ? `${message} (tried ${failures} times)` : message), pause };
  }
  const delayMs = Math.max(askedMs, backoffMs);
  // One that retries without end must not keep its own fix out for ever.
  const yields = !record.insists || failures >= pool.attempts;
  return {
    step: { kind: "wait", yields, retries: true },
    fields: { failures, deferrals: 0, waitingFor: `a retry, after: ${message}` },
    delayMs,
    pause,
    remark: {
      level: "warn",
      message: `Attempt ${failures} failed, next in ${(delayMs / 1000).toFixed(1)}s: ${message}`,
    },
  };
}

/** Fetch runs again at the revisions that it found the first time. */
function rewind(record: DeployRecord, stage: StageName, message: string): Verdict {
  const [first] = kinds[record.terms.kind].stages;
  if (first === stage || record.rewinds >= maxRewinds) {
    return failure(stage, `${message} It cannot be rebuilt. Deploy again.`);
  }
  return {
    step: { kind: "move", stage: first },
    fields: { rewinds: record.rewinds + 1 },
    remark: { level: "warn", message: `${message} Rebuilding it.` },
  };
}
