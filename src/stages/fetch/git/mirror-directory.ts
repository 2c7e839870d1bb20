import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, readdir, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { sha256 } from "../../../model/digest.ts";
import type { Programs } from "../../../programs/programs.ts";

// Any number of processes share a mirror without a lock, so none can be left stale. Git adds objects
// atomically, each fetch writes refs of its own, and every other change is a rename.

const config = `[core]
\tbare = true
\trepositoryformatversion = 0
[gc]
\tpackRefs = false
\tautoDetach = false
\twriteCommitGraph = false
[repack]
\twriteBitmaps = false
`;

/** Git's own threshold for `gc --auto`. */
const maxPacks = 50;

/** Each fetch keeps a file of this prefix in the mirror, and touches it for as long as its process lives. */
const markPrefix = "fetching-";
const markLifeMs = 60_000;

/** What git leaves below `objects` when a fetch or a repack is cut off. */
const leftover = /(?:^|\/)(?:tmp_|\.tmp-)[^/]*$|\.(?:keep|temp)$/;

/** Nothing if another process has removed the file. */
export function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? undefined : Promise.reject(error),
  );
}

/** A bare repository that serves as a cache. */
export class MirrorDirectory {
  constructor(readonly path: string) {}

  exists(): boolean {
    return existsSync(this.path);
  }

  async create(): Promise<void> {
    if (this.exists()) return;
    const draft = `${this.path}.${randomUUID()}`;
    await mkdir(join(draft, "objects/pack"), { recursive: true, mode: 0o700 });
    await mkdir(join(draft, "refs/tips"), { recursive: true });
    await writeFile(join(draft, "HEAD"), "ref: refs/heads/none\n");
    await writeFile(join(draft, "config"), config);
    // If this fails, another process was first.
    await rename(draft, this.path).catch(() => rm(draft, { recursive: true }));
  }

  async discard(): Promise<void> {
    const trash = `${this.path}.${randomUUID()}`;
    // If this fails, another process was first.
    await rename(this.path, trash).catch(() => {});
    await new MirrorDirectory(trash).erase();
  }

  /** Only for a directory that no process reads. */
  erase(): Promise<void> {
    return rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }

  async noteUse(): Promise<void> {
    await touch(this.path);
  }

  async usedAt(): Promise<number | undefined> {
    return (await unlessGone(lstat(this.path)))?.mtimeMs;
  }

  /** What it takes on the disk. */
  async bytes(): Promise<number> {
    const files = await Promise.all((await this.#below(".")).map((file) => unlessGone(lstat(file))));
    return files.reduce((sum, file) => sum + (file?.blocks ?? 0) * 512, 0);
  }

  /** Tells all processes that git writes here, until the function that it gives is called. */
  async mark(): Promise<() => Promise<void>> {
    const mark = join(this.path, markPrefix + randomUUID());
    await writeFile(mark, "");
    const renewal = setInterval(() => Promise.all([touch(mark), this.noteUse()]), markLifeMs / 6).unref();
    return () => {
      clearInterval(renewal);
      return rm(mark, { force: true });
    };
  }

  /** Whether a fetch is under way, or its process was killed. */
  async isMarked(): Promise<boolean> {
    return (await this.#marks()).length > 0;
  }

  /** Removes what failed fetches left. That cannot be told from the files of a running fetch, so it waits for none to run. */
  async removeLeftovers(): Promise<void> {
    // Listed before the marks are read, so that the files of a fetch that begins meanwhile are not among them.
    const files = (await this.#below("objects")).filter((file) => leftover.test(file));
    const refs = await this.#below("refs/incoming");
    const marks = await this.#marks();
    for (const mark of marks) {
      const renewedAt = (await unlessGone(lstat(mark)))?.mtimeMs ?? 0;
      if (Date.now() - renewedAt < markLifeMs) return;
    }
    for (const path of [...files, ...refs, ...marks]) await rm(path, { recursive: true, force: true });
  }

  /**
   * Gives the objects that a fetch wrote below the ref `incoming`. Each ref then replaces the last one of its
   * name, which keeps its commits from being collected and lets the next fetch ask only for what is new.
   */
  async adopt(incoming: string): Promise<string[]> {
    const directory = join(this.path, incoming);
    if (!existsSync(directory)) return [];
    const ids: string[] = [];
    await mkdir(join(this.path, "refs/tips"), { recursive: true });
    for (const entry of await readdir(directory, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      const file = join(entry.parentPath, entry.name);
      ids.push((await readFile(file, "utf8")).trim());
      await rename(file, join(this.path, "refs/tips", sha256(relative(directory, file))));
    }
    await rm(directory, { recursive: true, force: true });
    return ids;
  }

  /** Each fetch adds a pack, and reading slows down with their number. If this fails, the next fetch tries again. */
  async tidy(programs: Programs, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const files = await readdir(join(this.path, "objects/pack"));
    if (files.filter((file) => file.endsWith(".pack")).length <= maxPacks) return;
    await programs.run("git", ["--git-dir", this.path, "gc", "--auto", "--quiet"], { timeoutMs, signal });
  }

  async #marks(): Promise<string[]> {
    const names = (await unlessGone(readdir(this.path))) ?? [];
    return names.filter((name) => name.startsWith(markPrefix)).map((name) => join(this.path, name));
  }

  async #below(directory: string): Promise<string[]> {
    const path = join(this.path, directory);
    return ((await unlessGone(readdir(path, { recursive: true }))) ?? []).map((name) => join(path, name));
  }
}

/** If this fails, the mirror is gone or is evicted too soon. Either way it is fetched again. */
function touch(path: string): Promise<void> {
  const now = new Date();
  return utimes(path, now, now).catch(() => {});
}
