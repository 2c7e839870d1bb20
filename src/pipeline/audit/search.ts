import { z } from "zod";
import type { AuditQuery } from "../../api/client.ts";
import type { AuditEvent, AuditScope } from "../../model/audit.ts";
import { matchesPattern, mayOverlap } from "../../model/pattern.ts";
import type { Keyspace } from "../../store/redis/keyspace.ts";
import { Script } from "../../store/redis/script.ts";
import { decodeEntry, IndexName, StoredEntry } from "./format.ts";

const read = new Script("pipeline/audit/lua/read");

/** So that no read keeps Redis from others for long. */
const mostPerRead = 1000;

/** Some indexes, and how many entries they list. */
interface Selection {
  names: Set<string>;
  size: number;
}

/** Newest first. It goes through the indexes of the wanted scopes or those of the wanted authors, whichever list fewer. */
export async function search(
  keyspace: Keyspace,
  query: AuditQuery,
  keptSince: number,
): Promise<AuditEvent[]> {
  const { since, until, before, limit = Number.POSITIVE_INFINITY } = query;
  const oldest = Math.max(0, keptSince, since === undefined ? 0 : Date.parse(since));
  const last = until === undefined ? Number.MAX_SAFE_INTEGER : Date.parse(until);
  if (last < oldest) return [];
  const { scopes, authors } = await select(keyspace, query);
  const [narrowest] = [scopes ?? [], authors ?? []].flat().sort((a, b) => a.size - b.size);

  const events: AuditEvent[] = [];
  let newest = before !== undefined && Number.parseInt(before, 10) <= last ? `(${before}` : String(last);
  for (let count = Math.min(limit, mostPerRead); ; count = mostPerRead) {
    const reply = narrowest
      ? keyspace.run(read, newest, oldest, count, [...narrowest.names])
      : keyspace.redis.xrevrange(keyspace.key("audit"), newest, oldest, "COUNT", count);
    const entries = z.array(StoredEntry).parse(await reply);
    const wanted = entries.filter(
      ({ scope, author }) => (scopes?.names.has(scope) ?? true) && (authors?.names.has(author) ?? true),
    );
    events.push(...wanted.slice(0, limit - events.length).map(decodeEntry));
    if (events.length >= limit || entries.length < count) return events;
    newest = `(${entries.at(-1)?.id}`;
  }
}

/** Either is absent where the query takes any. */
async function select(
  keyspace: Keyspace,
  query: AuditQuery,
): Promise<{ scopes?: Selection; authors?: Selection }> {
  const { by, app, target, only } = query;
  const isScoped = (app ?? target ?? only) !== undefined;
  if (!isScoped && by === undefined) return {};
  const scopes: Selection = { names: new Set(), size: 0 };
  const authors: Selection = { names: new Set(), size: 0 };
  for (const [name, size] of Object.entries(await keyspace.redis.hgetall(keyspace.key("audit-indexes")))) {
    const index = IndexName.parse(JSON.parse(name));
    if (!(index.by === undefined ? isWanted(index, query) : matchesPattern(by ?? "*", index.by))) continue;
    const selection = index.by === undefined ? scopes : authors;
    selection.names.add(name);
    selection.size += Number(size);
  }
  return { ...(isScoped && { scopes }), ...(by !== undefined && { authors }) };
}

function isWanted(scope: AuditScope, { app, target, only }: AuditQuery): boolean {
  const matches = (pattern: string | undefined, name: string | undefined, patterns: string[] = []): boolean =>
    pattern === undefined || mayOverlap(pattern, name === undefined ? patterns : [name]);
  return (
    matches(app, scope.app, scope.apps) &&
    matches(target, scope.target, scope.targets) &&
    (only?.(scope) ?? true)
  );
}
