import { z } from "zod";
import type { FileSet } from "../../model/file-set.ts";
import { BlobId } from "../../model/object.ts";
import type { Entry } from "../../store/cache.ts";
import { getFiles, putFiles } from "../../store/packs.ts";
import type { Services } from "../stage.ts";

/** What a digest names never changes, so this only bounds how long an unused entry lingers. */
export const downloadTtlMs = 30 * 86_400_000;

const Stored = z.object({ files: BlobId });

/**
 * Files that `key` fixes for good, which one worker downloads for all. Nothing is stored if `fill` fails.
 * Whoever can give the key gets the files, so it must tell credentials apart or the caller check access.
 */
export async function unpackedOnce(
  { blobs, cache }: Pick<Services, "blobs" | "cache">,
  key: unknown,
  fill: () => Promise<FileSet>,
): Promise<FileSet> {
  const entry: Entry<z.infer<typeof Stored>> = {
    kind: "downloads",
    key,
    schema: Stored,
    ttlMs: downloadTtlMs,
    usable: ({ files }) => blobs.touch([files]),
  };
  const { value } = await cache.remember(entry, async () => ({ files: await putFiles(blobs, await fill()) }));
  return getFiles(blobs, value.files);
}
