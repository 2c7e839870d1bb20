import { z } from "zod";

/** What makes a spec that of a pull request's preview. */
export const PreviewSpec = z.object({
  number: z.number(),
  /** The URL of the repository that has the request. */
  repository: z.string(),
  /** The commit that it is pinned to. Empty for one that was found in the cluster, until it is deployed again. */
  revision: z.string(),
  /** That of the target which it is like. */
  likeNamespace: z.string().optional(),
  /** Patterns of all that it may fetch. */
  sources: z.array(z.string()),
  /** The Secrets that its sources are read with, as `namespace/name`. */
  logins: z.array(z.string()),
  imageTimeoutMs: z.number(),
});
export type PreviewSpec = z.infer<typeof PreviewSpec>;

/** Which requests get a preview, and for how long. Its texts have tags' marks where the config has tags. */
export const PreviewTerms = z.object({
  /** The URL of the repository whose requests these are, and the ref that they would be merged into. */
  repository: z.string(),
  base: z.string().optional(),
  /** A request must have it. */
  label: z.string().optional(),
  /** With which a writer vouches for a fork's commit. */
  forkLabel: z.string(),
  everyMs: z.number(),
  ttlMs: z.number().optional(),
  max: z.number(),
  url: z.string().optional(),
  /** Patterns of what it may fetch, besides what its definition names. */
  sources: z.array(z.string()),
  imageTimeoutMs: z.number(),
  /** The spec that has these terms is no target, and only stands for the app. */
  only: z.boolean().optional(),
});
export type PreviewTerms = z.infer<typeof PreviewTerms>;

export function previewTarget(number: number): string {
  return `pr-${number}`;
}

/** A config may have a target of such a name too. */
export function mayBePreview(target: string): boolean {
  return /^pr-\d+$/.test(target);
}
