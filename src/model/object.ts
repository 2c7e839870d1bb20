import { z } from "zod";
import { Identity } from "./identity.ts";
import { Policy } from "./policy.ts";

/** The content address of a blob in Redis. */
export const BlobId = z.string().brand<"BlobId">();
export type BlobId = z.infer<typeof BlobId>;

export const Origin = z.object({
  install: z.string(),
  /** Relative to the source's root. For a Kustomize build, its directory unless one file defines the object. */
  file: z.string(),
  line: z.number().optional(),
  /** The Kustomize directory whose build took the object from `file`. */
  builtIn: z.string().optional(),
});
export type Origin = z.infer<typeof Origin>;

export function describeOrigin({ file, line, builtIn }: Omit<Origin, "install">): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return builtIn === undefined ? place : `${place} (built in ${builtIn})`;
}

/** A string in a body that resolve may rewrite: a container's image, or text with a placeholder. */
export const ImageSite = z.object({
  path: z.array(z.union([z.string(), z.number()])),
  /** The `name` beside the field, else empty. */
  container: z.string(),
  value: z.string(),
});
export type ImageSite = z.infer<typeof ImageSite>;

export const ServedKind = z.object({
  group: z.string(),
  version: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
});
export type ServedKind = z.infer<typeof ServedKind>;

/**
 * An object on its way to a cluster. It carries all that the stages need to decide on it, so that
 * its body is loaded and parsed only when it has to change or be sent.
 */
export const KubeObject = z.object({
  identity: Identity,
  apiVersion: z.string(),
  /** SHA-256 of the stored body. The identity's namespace is laid over the body when it is read. */
  digest: z.string(),
  origin: Origin,
  policy: Policy,
  /** The blob that holds the body, among others, under its digest. */
  body: BlobId,
  images: z.array(ImageSite),
  /** For a CustomResourceDefinition, the kinds that it serves. */
  defines: z.array(ServedKind).optional(),
  /**
   * It is used to the way in which kubectl sends it. A chart's objects are used to Helm's way, and those that the
   * first release of format 1 stored were sent much as Helm sends them.
   */
  likeKubectl: z.boolean().optional(),
});
export type KubeObject = z.infer<typeof KubeObject>;
