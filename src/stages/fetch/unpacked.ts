import type { FileSet } from "../../model/file-set.ts";
import { BlobId } from "../../model/object.ts";
import { getFiles, putFiles } from "../../store/packs.ts";
import type { Services } from "../stage.ts";

/** What a digest names never changes, so this only bounds how long an unused entry lingers. */
export const downloadTtlMs = 30 * 86_400_000;

/**
 * Files that `key` fixes for good, which one worker downloads for all. Nothing is stored if `fill` fails.
 * Whoever can give the key gets the files, so it must tell credentials apart or the caller check access.
 */
export async function unpackedOnce(
  { blobs, cache }: Pick<Services, "blobs" | "cache">,
  key: unknown,
  fill: () => Promise<FileSet>,
): Promise<FileSet> {
  const { value } = await cache.remember<BlobId>(
    { kind: "downloads", key, schema: BlobId, ttlMs: downloadTtlMs, usable: (id) => blobs.touch([id]) },
    async () => putFiles(blobs, await fill()),
  );
  return getFiles(blobs, value);
}
