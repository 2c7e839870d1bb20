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

/** A change to a pull request. Deliveries come late and in any order, so only its forge can say how it is now. */
export interface PullRequestEvent {
  /** Every URL that the sender gives for the base repository. */
  urls: string[];
  number: number;
  /** `opened` includes reopened, and `closed` merged. `edited` is its title, its base branch or whether it is a draft. */
  action: "opened" | "pushed" | "relabelled" | "edited" | "closed";
  /** The account that did it. */
  sender: string;
  /** For `relabelled`: those that were added. Absent when the sender does not say. `Forge.labelling` has the proof. */
  addedLabels?: string[] | undefined;
  /** Its head commit at that moment, if the sender knew it. */
  head?: string | undefined;
}
