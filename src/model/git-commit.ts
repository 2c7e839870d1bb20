import { z } from "zod";

/** `repository` is its URL as the source has it, without a password. */
export const GitCommit = z.object({ repository: z.string(), commit: z.string() });
export type GitCommit = z.infer<typeof GitCommit>;

export function isSameCommit(a: GitCommit, b: GitCommit): boolean {
  return a.commit === b.commit && a.repository === b.repository;
}
