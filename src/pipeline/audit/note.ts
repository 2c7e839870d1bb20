import type { Logger } from "pino";
import type { AuditEntry } from "../../model/audit.ts";
import { messageOf } from "../../model/errors.ts";
import type { AuditLog, Quota } from "./audit-log.ts";

/** A server's context will do. */
export interface Witness {
  pipeline: { backend: { audit: AuditLog } };
  logger: Logger;
}

/** Anyone who reaches the server can fail to sign in. */
const failedSignIns: Quota = { name: "sign-in", most: 20, periodMs: 3_600_000 };

/** Records what goes ahead even while Redis is away. It never throws: the process's log then has the only copy. */
export async function note({ pipeline, logger }: Witness, entry: AuditEntry, quota?: Quota): Promise<void> {
  const { audit } = pipeline.backend;
  await audit.record(entry, quota).catch((error: unknown) => {
    const event = { time: new Date().toISOString(), ...audit.masked(entry) };
    logger.warn({ audit: event }, `Redis did not take this audit entry: ${messageOf(error)}`);
  });
}

/** `by` is a name that has been verified, and is absent if none was. `failure` says why they were not let in. */
export function noteSignIn(
  witness: Witness,
  { by, from, failure }: { by?: string | undefined; from: string; failure?: string | undefined },
): Promise<void> {
  const outcome = failure === undefined ? "succeeded" : "denied";
  const entry = { by: by ?? "unknown", action: "sign-in", outcome, reason: failure, from } as const;
  return note(witness, entry, by === undefined ? failedSignIns : undefined);
}
