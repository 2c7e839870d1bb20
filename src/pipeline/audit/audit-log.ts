import type { AuditQuery } from "../../api/client.ts";
import type { Config } from "../../config/config.ts";
import { readableSecrets } from "../../config/secret.ts";
import type { AuditEntry, AuditEvent } from "../../model/audit.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import type { Keyspace } from "../../store/redis/keyspace.ts";
import { Script } from "../../store/redis/script.ts";
import { encodeEntry } from "./format.ts";
import { search } from "./search.ts";

const record = new Script("pipeline/audit/lua/append", "pipeline/audit/lua/record");

/** Entries that share a quota's name are recorded only up to `most` in each period. */
export interface Quota {
  name: string;
  most: number;
  periodMs: number;
}

/** Who did what, when, why and with what outcome. */
export class AuditLog {
  constructor(
    private readonly keyspace: Keyspace,
    private readonly config: () => Config,
  ) {}

  list(query: AuditQuery): Promise<AuditEvent[]> {
    return search(this.keyspace, query, 0);
  }

  /** For what changes nothing else in Redis. Any other entry goes with its change, by `Commands.audit`. */
  async record(entry: AuditEntry, quota?: Quota): Promise<void> {
    const { name = "", most = 0, periodMs = 0 } = quota ?? {};
    await this.keyspace.run(record, name, most, periodMs, encodeEntry(this.masked(entry)));
  }

  /** A caller chooses these, and may have sent a secret in place of one. */
  masked(entry: AuditEntry): AuditEntry {
    const mask = new SecretMask(readableSecrets(this.config().secrets));
    const { reason, app, target } = entry;
    const hide = (text: string | undefined): string | undefined => text && mask.hide(text);
    return { ...entry, reason: hide(reason), app: hide(app), target: hide(target) };
  }
}
