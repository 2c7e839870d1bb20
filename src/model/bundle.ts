import { z } from "zod";

export const GroupVersionKind = z.object({ group: z.string(), version: z.string(), kind: z.string() });
export type GroupVersionKind = z.infer<typeof GroupVersionKind>;

export function describeApi({ group, version, kind }: GroupVersionKind): string {
  return `${kind} (${group ? `${group}/` : ""}${version})`;
}

/** What apply must know of an OLM bundle besides its objects. A text that the bundle lacks is empty. */
export const BundleFacts = z.object({
  install: z.string(),
  name: z.string(),
  package: z.string(),
  version: z.string(),
  replaces: z.string(),
  skips: z.array(z.string()),
  skipRange: z.string(),
  substitutesFor: z.string(),
  provides: z.array(GroupVersionKind),
  requires: z.array(GroupVersionKind),
  /** It has webhooks or API services. */
  needsCertificates: z.boolean(),
  /** The types of its dependencies that only a catalog could resolve. */
  uncheckedDependencies: z.array(z.string()),
});
export type BundleFacts = z.infer<typeof BundleFacts>;
