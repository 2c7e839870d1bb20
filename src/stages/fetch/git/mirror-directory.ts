import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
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
    await rm(trash, { recursive: true, force: true, maxRetries: 3 });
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
}
