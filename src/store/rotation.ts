import { z } from "zod";
import { agreeOnDigestKey } from "./digest-key.ts";
import type { Keyspace } from "./redis/keyspace.ts";
import { Script } from "./redis/script.ts";
import type { Store } from "./store.ts";

const listSealed = new Script("store/lua/list-sealed");
const replaceSealed = new Script("store/lua/replace-sealed");

/** The keys in Redis that hold sealed values. */
const holders = ["blob", "deploy", "lane-notes", "catalogue", "pull-request-notes"] as const;
const Listing = z.array(z.tuple([z.string(), z.string(), z.string()]));

export interface SealedValue {
  holder: (typeof holders)[number];
  /** The id of the blob, the deploy or the provider, or the name of the lane or the pull request. */
  name: string;
  /** Empty for a blob. */
  field: string;
  keyId: string;
}

/** Every encrypted value in Redis, some perhaps twice. */
export async function* encryptedValues(keyspace: Keyspace): AsyncGenerator<SealedValue> {
  const start = (holder: SealedValue["holder"]): string => keyspace.key(holder, "");
  const holderOf = (key: string): SealedValue["holder"] | undefined =>
    holders.find((holder) => key.startsWith(start(holder)));
  const match = `${keyspace.prefix.replace(/[\\*?[\]]/g, "\\$&")}:*`;
  for await (const page of keyspace.redis.scanStream({ match, count: 500 })) {
    const keys = z.array(z.string()).parse(page).filter(holderOf);
    if (keys.length === 0) continue;
    for (const [key, field, keyId] of Listing.parse(await keyspace.run(listSealed, keys))) {
      const holder = holderOf(key);
      if (holder) yield { holder, name: key.slice(start(holder).length), field, keyId };
    }
  }
}

/** Encrypts with the first key all that a later one has sealed, so that the later can go. Gives how many values. */
export async function resealAll({ keyspace, blobs: { sealer } }: Store): Promise<number> {
  const { keyIds } = sealer;
  if (keyIds.length < 2) return 0;
  await agreeOnDigestKey(keyspace, sealer);
  let count = 0;
  for await (const { holder, name, field, keyId } of encryptedValues(keyspace)) {
    if (sealer.keyIds !== keyIds) break;
    if (keyIds.indexOf(keyId) < 1) continue;
    const key = keyspace.key(holder, name);
    const sealed = await (field ? keyspace.redis.hgetBuffer(key, field) : keyspace.redis.getBuffer(key));
    if (!sealed || !sealer.canOpen(sealed)) continue;
    await keyspace.run(replaceSealed, key, field, sealed, sealer.reseal(sealed));
    count++;
  }
  return count;
}
