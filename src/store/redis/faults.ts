import { TransientError } from "../../model/errors.ts";

/** The states in which Redis answers, but takes no write. It has then carried out none of a script's either. */
const faults = {
  replica: {
    // The second is what a worker is told that was waiting for a job at that moment.
    reply: /^(?:READONLY|UNBLOCKED force unblock)|-READONLY /,
    says: "is a read-only replica. Towline needs the primary, and goes on once this address leads there.",
  },
  full: {
    reply: /^OOM |-OOM /,
    says: "is full: it has reached its maxmemory and takes no writes. Raise maxmemory, or free some memory.",
  },
  disk: {
    reply: /^MISCONF |-MISCONF /,
    says: "cannot save to its disk, and takes no writes until it can. See its log.",
  },
  replication: {
    reply: /^NOREPLICAS |-NOREPLICAS /,
    says: "has fewer replicas than its min-replicas-to-write, and takes no writes until they are back.",
  },
};

export type Fault = keyof typeof faults;
export const faultNames = Object.keys(faults) as Fault[];

/** Redis 6 gives the error of a script's command after a dash, in the middle of its own. */
export function faultOf(error: unknown): Fault | undefined {
  if (!(error instanceof Error) || error.name !== "ReplyError") return undefined;
  return faultNames.find((fault) => faults[fault].reply.test(error.message));
}

export class RedisFaultError extends TransientError {
  constructor(
    readonly fault: Fault,
    server: string,
  ) {
    super(`${server.replace(/^the/, "The")} ${faults[fault].says}`);
  }
}
