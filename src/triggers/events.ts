import type { Repository } from "../model/image-reference.ts";

/** A push to a git repository. It has no commit and no files, so a late or partial one misleads no one. */
export interface GitPush {
  /** Every URL that the sender gives for the repository. */
  urls: string[];
  /** The refs that were made or moved, in full: `refs/heads/main`. */
  refs: string[];
  /** Absent when the sender does not say. */
  defaultBranch?: string | undefined;
}

/** A tag that was pushed to a registry. */
export interface ImagePush {
  repository: Repository;
  /** Absent when the sender does not say. */
  tag?: string | undefined;
}
