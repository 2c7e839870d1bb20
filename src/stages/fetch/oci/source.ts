import { PermanentError } from "../../../model/errors.ts";
import { type ImageReference, isDigest } from "../../../model/image-reference.ts";
import { atRef, formatOciUrl, parseOciUrl } from "../../../model/oci-url.ts";
import { packedTree } from "../../../sources/packed-tree.ts";
import { type DirectoryNode, lazyDirectory } from "../../../sources/source-tree.ts";
import type { FetchRun } from "../fetch-run.ts";
import type { Artifacts, Choice } from "./artifacts.ts";

export interface OciRoot {
  root: DirectoryNode;
  revision: string;
  resolvedAt: number;
  description: string;
}

/** The layers are not touched until something is read, which an unchanged deploy mostly does not. */
export async function openOci(
  { url, tags, layer }: Choice & { url: string },
  pinned: string | undefined,
  { artifacts, run }: { artifacts: Artifacts; run: FetchRun },
): Promise<OciRoot> {
  if (pinned !== undefined && !isDigest(pinned))
    throw new PermanentError(`The revision ${pinned} is not a digest, so it is not one of ${url}.`);
  const reference = referenceOf(url);
  const { digest, resolvedAt, files } = await artifacts.open(
    { ...reference, digest: pinned ?? reference.digest },
    run,
    { tags, layer },
  );
  const description = `${formatOciUrl({ ...reference, digest: undefined })} at ${digest.slice(0, 19)}`;
  return { root: lazyDirectory(() => files().then(packedTree)), revision: digest, resolvedAt, description };
}

export function urlAtRef(url: string, ref: string): string {
  const reference = atRef(referenceOf(url), ref);
  if (!reference) throw new PermanentError(`--ref ${JSON.stringify(ref)} is neither a tag nor a digest.`);
  return formatOciUrl(reference);
}

export function referenceOf(url: string): ImageReference {
  const reference = parseOciUrl(url);
  if (!reference) throw new PermanentError(`${JSON.stringify(url)} is not an OCI reference.`);
  return reference;
}
