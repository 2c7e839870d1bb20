import { z } from "zod";
import type { Programs } from "../../../programs/programs.ts";
import type { FetchRun } from "../fetch-run.ts";
import { type GitObject, ObjectReader } from "./object-reader.ts";

export const AnnotatedTag = z.object({ name: z.string(), id: z.string(), commit: z.string() });
export type AnnotatedTag = z.infer<typeof AnnotatedTag>;

/** A git repository, wherever it is. */
export interface Repository {
  /** The commit that a ref names now, or nothing if there is no such ref. */
  resolve(ref: string, run: FetchRun): Promise<string | undefined>;
  /** The names of its tags, as of the request or later. */
  tags(run: FetchRun): Promise<string[]>;
  /** Those of its tags that are objects, and so may be signed. */
  annotatedTags(run: FetchRun): Promise<AnnotatedTag[]>;
  /** A commit of the two merged, which `read` then finds. Throws a `MergeConflict`. */
  merge(commits: readonly [base: string, head: string], run: FetchRun): Promise<string>;
  /** An object of `commit`, fetched if need be. Nothing if the repository does not have it. */
  read(name: string, maxBytes: number, commit: string, run: FetchRun): Promise<GitObject | undefined>;
}

export function isCommitId(ref: string): boolean {
  return /^(?:[\da-f]{40}|[\da-f]{64})$/i.test(ref);
}

/** From what `git ls-remote` or `git for-each-ref` prints. */
export function tagsIn(listing: string): string[] {
  return [...listing.matchAll(/\trefs\/tags\/(\S+)$/gm)].map(([, tag = ""]) => tag);
}

/** From what `git ls-remote` prints, where such a tag has a second line for what it points at. */
export function annotatedTagsIn(listing: string): AnnotatedTag[] {
  const pairs = listing.matchAll(/^([\da-f]+)\trefs\/tags\/(\S+)\n([\da-f]+)\trefs\/tags\/\2\^\{\}$/gm);
  return [...pairs].map(([, id = "", name = "", commit = ""]) => ({ name, id, commit }));
}

/** The objects in a git directory on this machine. */
export class ObjectStore {
  #git: Promise<string> | undefined;
  #reader: ObjectReader | undefined;

  constructor(
    private readonly programs: Programs,
    private readonly gitDirectory: string,
  ) {}

  async read(name: string, maxBytes: number): Promise<GitObject | undefined> {
    this.#git ??= this.programs.locate("git");
    const git = await this.#git;
    if (!this.#reader?.open) this.#reader = new ObjectReader(git, this.gitDirectory);
    return this.#reader.read(name, maxBytes);
  }

  /** The commit that a ref or an id leads to, through any tags. */
  async commitOf(name: string): Promise<string | undefined> {
    return (await this.read(`${name}^{commit}`, 0))?.id;
  }

  /** Makes the next read start afresh, as it must once the directory has been replaced. */
  reset(): void {
    this.#reader?.close();
  }
}
