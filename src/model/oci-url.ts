import { type ImageReference, isDigest, isTag, parseImageReference } from "./image-reference.ts";

const scheme = "oci://";

export function isOciUrl(text: string): boolean {
  return text.startsWith(scheme);
}

/** `oci://host/repository`, with a tag, a digest or both. The scheme may be left out. */
export function parseOciUrl(text: string): ImageReference | undefined {
  return parseImageReference(isOciUrl(text) ? text.slice(scheme.length) : text);
}

export function formatOciUrl({ name, tag, digest }: Omit<ImageReference, "repository">): string {
  return `${scheme}${name}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

/** The same repository at another tag or digest. Nothing if `ref` is neither. */
export function atRef(reference: ImageReference, ref: string): ImageReference | undefined {
  if (isDigest(ref)) return { ...reference, tag: undefined, digest: ref };
  return isTag(ref) ? { ...reference, tag: ref, digest: undefined } : undefined;
}
