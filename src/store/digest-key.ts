import { z } from "zod";
import type { Keyspace } from "./redis/keyspace.ts";
import type { Sealer } from "./sealer.ts";

/** The key of an installation's digests, in hex, and when it was chosen. */
const DigestKey = z.object({ key: z.string(), since: z.number() });

/**
 * Has the sealer make digests as the rest of its installation does. They name blobs and tell whether anything
 * has changed, so their key must outlive a rotation: Redis keeps a copy of it under each encryption key.
 * Call this before each piece of work, since Redis may have lost its data meanwhile.
 */
export async function agreeOnDigestKey(keyspace: Keyspace, sealer: Sealer): Promise<void> {
  const { keyIds: ids, firstDigestKey } = sealer;
  if (!firstDigestKey) return;
  const hash = keyspace.key("digest-key");
  const sealed = await keyspace.redis.hmgetBuffer(hash, ...ids);
  if (sealer.keyIds !== ids) return agreeOnDigestKey(keyspace, sealer);

  const copies = sealed.map((copy) => (copy ? DigestKey.parse(sealer.openJson(copy)) : undefined));
  // Copies differ if a process once ran with only a new key. The older one has named more.
  const [chosen = { key: firstDigestKey.toString("hex"), since: Date.now() }] = copies
    .filter((copy) => copy !== undefined)
    .sort((a, b) => a.since - b.since || a.key.localeCompare(b.key));
  if (copies.every((copy) => copy?.key === chosen.key))
    return sealer.digestWith(Buffer.from(chosen.key, "hex"));

  const writes = ids.map((id, at) =>
    keyspace.redis[copies[at] ? "hset" : "hsetnx"](hash, id, sealer.seal(JSON.stringify(chosen), id)),
  );
  await Promise.all(writes);
  // Another process may have chosen first.
  return agreeOnDigestKey(keyspace, sealer);
}
