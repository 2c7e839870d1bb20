import { encryptedValues } from "../../store/rotation.ts";
import type { Store } from "../../store/store.ts";

export interface EncryptionReport {
  /** How many values a key other than the first has sealed. */
  underLaterKeys: number;
  /** What no key of this process opens. */
  lost: { deploys: number; blobs: number; lanes: string[] };
}

/** Reads all of Redis, so it is for `towline check` and not for a probe. */
export async function inspectEncryption({ keyspace, blobs: { sealer } }: Store): Promise<EncryptionReport> {
  const lost = { deploy: new Set<string>(), blob: new Set<string>(), "lane-notes": new Set<string>() };
  let underLaterKeys = 0;
  for await (const { holder, name, keyId } of encryptedValues(keyspace)) {
    const place = sealer.keyIds.indexOf(keyId);
    if (place > 0) underLaterKeys++;
    // What the catalogue cannot open, it discovers again, and a pull request's diff is made again.
    if (place < 0 && holder !== "catalogue" && holder !== "pull-request-notes") lost[holder].add(name);
  }
  const [pinned, ofDeploys] = await Promise.all([
    // A blob that nothing pins is cache, and is rebuilt.
    Promise.all([...lost.blob].map((id) => keyspace.redis.hexists(keyspace.key("blob-pins"), id))),
    Promise.all([...lost.deploy].map((id) => keyspace.redis.hget(keyspace.key("deploy", id), "lane"))),
  ]);
  const lanes = new Set([...lost["lane-notes"], ...ofDeploys.filter((lane) => lane !== null)]);
  return {
    underLaterKeys,
    lost: { deploys: lost.deploy.size, blobs: pinned.filter(Boolean).length, lanes: [...lanes].sort() },
  };
}
