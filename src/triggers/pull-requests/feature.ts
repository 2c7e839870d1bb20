import type { Forge } from "../../forges/forge.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import type { RequestRecord } from "./record.ts";
import type { FollowedRepository, FollowingSpec } from "./repositories.ts";
import type { RequestNotes } from "./storage.ts";

/** What a feature is given for one pull request. */
export interface Turn {
  pipeline: Pipeline;
  forge: Forge;
  repository: FollowedRepository;
  /** Unless it is open, this is its last turn. */
  request: RequestRecord;
  /** The targets that follow its base branch. There may be none. */
  specs: FollowingSpec[];
  /** Where that branch is, if some target has diffs. Absent until it has been polled. */
  tip: string | undefined;
  notes: RequestNotes;
  /** How many characters the section may have. */
  room: number;
}

export interface Section {
  /** Markdown, in which all that Towline did not write itself has passed through `markdown.ts`. */
  text?: string | undefined;
  /** Asks for another turn, sooner than the next poll gives one. Keep it to seconds. */
  againInMs?: number | undefined;
  /** What went wrong without spoiling the text. It is thrown once the comment is made, so the turn is tried again. */
  fault?: unknown;
}

/**
 * Does what a request calls for now, and gives its part of the comment. It has a turn after each change to the request
 * and at each poll, so it must be quick when nothing is new, and must not wait. One request's turns never overlap.
 */
export type Feature = (turn: Turn) => Promise<Section>;
