import { existsSync } from "node:fs";
import { join } from "node:path";
import { PermanentError } from "../../../model/errors.ts";
import type { Programs } from "../../../programs/programs.ts";
import type { FetchRun } from "../fetch-run.ts";
import type { GitObject } from "./object-reader.ts";
import { type AnnotatedTag, annotatedTagsIn, ObjectStore, type Repository, tagsIn } from "./repository.ts";

/** The git directory that `path` stands for, tried in git's own order. */
export function findGitDirectory(path: string): string {
  for (const candidate of [path, `${path.replace(/\/+$/, "")}.git`]) {
    if (existsSync(join(candidate, ".git"))) return join(candidate, ".git");
    if (existsSync(join(candidate, "HEAD"))) return candidate;
  }
  throw new PermanentError(`${path} is not a git repository on the machine that fetches.`);
}

/** A repository on this machine needs no mirror: its commits are read where they are. */
export class LocalRepository implements Repository {
  readonly #objects: ObjectStore;

  constructor(
    private readonly programs: Programs,
    private readonly gitDirectory: string,
  ) {
    this.#objects = new ObjectStore(programs, gitDirectory);
  }

  resolve(ref: string): Promise<string | undefined> {
    return this.#objects.commitOf(ref);
  }

  async tags(run: FetchRun): Promise<string[]> {
    return tagsIn(await this.#listTags("%09%(refname)", run));
  }

  async annotatedTags(run: FetchRun): Promise<AnnotatedTag[]> {
    const format = "%(objectname)%09%(refname)%0a%(*objectname)%09%(refname)^{}";
    return annotatedTagsIn(await this.#listTags(format, run));
  }

  async #listTags(format: string, { context: { signal } }: FetchRun): Promise<string> {
    const args = ["--git-dir", this.gitDirectory, "for-each-ref", `--format=${format}`, "refs/tags/"];
    const { stdout, stderr, ending } = await this.programs.run("git", args, { timeoutMs: 30_000, signal });
    if (ending !== "success")
      throw new PermanentError(`Cannot list the tags of ${this.gitDirectory}: ${stderr}`);
    return stdout.toString();
  }

  async merge(): Promise<string> {
    throw new PermanentError(
      "Towline does not write to a repository on the machine that fetches, so it cannot merge there. Give this one a mirror on a host, or none.",
    );
  }

  read(name: string, maxBytes: number): Promise<GitObject | undefined> {
    return this.#objects.read(name, maxBytes);
  }
}
