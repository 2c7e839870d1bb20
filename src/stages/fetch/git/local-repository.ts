import { existsSync } from "node:fs";
import { join } from "node:path";
import { PermanentError } from "../../../model/errors.ts";
import type { Programs } from "../../../programs/programs.ts";
import type { GitObject } from "./object-reader.ts";
import { ObjectStore, type Repository } from "./repository.ts";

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

  constructor(programs: Programs, gitDirectory: string) {
    this.#objects = new ObjectStore(programs, gitDirectory);
  }

  resolve(ref: string): Promise<string | undefined> {
    return this.#objects.commitOf(ref);
  }

  read(name: string, maxBytes: number): Promise<GitObject | undefined> {
    return this.#objects.read(name, maxBytes);
  }
}
