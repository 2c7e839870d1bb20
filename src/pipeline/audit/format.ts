import { z } from "zod";
import { type AuditEntry, AuditEvent, AuditScope } from "../../model/audit.ts";

/** An error can run to pages, and an entry stays for a year. */
const mostCharacters = 2000;

/** The name of an index is this, as JSON. Each entry is in two: one with its scope, and one with only `by`. */
export const IndexName = AuditScope.extend({ by: z.string().optional() });

/** An item of the stream: its id, and the names and values of its entry and of its two indexes. */
export const StoredEntry = z
  .tuple([z.string(), z.array(z.string())])
  .transform(([id, [, text = "", , scope = "", , author = ""]]) => ({ id, text, scope, author }));
export type StoredEntry = z.infer<typeof StoredEntry>;

/** The arguments of `appendAudit`, in `lua/append.lua`. */
export function encodeEntry({ reason, ...entry }: AuditEntry): string[] {
  const isLong = reason !== undefined && reason.length > mostCharacters;
  const stored = { ...entry, reason: isLong ? `${reason.slice(0, mostCharacters)}…` : reason };
  return [stored, AuditScope.parse(entry), { by: entry.by }].map((part) => JSON.stringify(part));
}

export function decodeEntry({ id, text }: StoredEntry): AuditEvent {
  return AuditEvent.parse({ ...JSON.parse(text), id, time: new Date(Number.parseInt(id, 10)).toISOString() });
}
