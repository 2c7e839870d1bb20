import { existsSync } from "node:fs";
import { readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { type GitUrl, parseGitUrl } from "../../formats/git-url.ts";
import { gitMirror, type Mirrored } from "../../formats/mirrors.ts";
import { messageOf, PermanentError, TransientError } from "../../model/errors.ts";
import { tooLarge } from "../../sources/limits.ts";
import type { FetchRun } from "./fetch-run.ts";
import { findGitDirectory } from "./git/local-repository.ts";

/** Has the errors of `work`, which name the mirror, begin with the address as it was written. */
export async function throughMirror<T>(written: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof PermanentError || error instanceof TransientError)
      error.message = `${written} is read from its mirror: ${error.message}`;
    throw error;
  }
}

/** The repository that is contacted for `url`, which is that very one if it has no mirror. */
export async function contactedRepository(url: GitUrl, run: FetchRun): Promise<GitUrl> {
  const mirrored = gitMirror(url, run.context.config.mirrors);
  if (!mirrored) return url;
  const contacted = parseGitUrl(mirrored.address);
  if (contacted.protocol !== "file") return contacted;
  // Hosts take a repository's name with or without its ".git".
  const path = existsSync(contacted.path) ? contacted.path : contacted.path.replace(/(?<=[^/])\.git\/?$/, "");
  const orBeside = mirrored.address === mirrored.root;
  if (isCheckedOut(await realPathWithin(findGitDirectory(path), mirrored, { orBeside })))
    throw new PermanentError(`${mirrored.address} is among the files of another repository in the mirror.`);
  return { protocol: "file", path };
}

/** A commit can hold a whole git directory, under any name but `.git`, whose links and `commondir` lead anywhere. */
export function isCheckedOut({ path, root }: { path: string; root: string }): boolean {
  if (basename(path) === ".git") return false;
  for (let above = dirname(path); above.length >= root.length && above !== sep; above = dirname(above))
    if (existsSync(join(above, ".git"))) return true;
  return false;
}

/** A file of a `file://` mirror. */
export async function readMirroredFile(mirrored: Mirrored, maxBytes: number): Promise<Buffer> {
  try {
    const { path, root } = await realPathWithin(parseGitUrl(mirrored.address).path, mirrored);
    // No host serves a repository's config, which may hold the credentials that it was cloned with.
    for (let above = dirname(path); above.length >= root.length && above !== sep; above = dirname(above)) {
      if (existsSync(join(above, "HEAD")) && existsSync(join(above, "objects")))
        throw new PermanentError(`${mirrored.address} is one of git's own files.`);
    }
    const found = await stat(path);
    if (!found.isFile()) throw new PermanentError(`${mirrored.address} is not a file.`);
    if (found.size > maxBytes) throw tooLarge(mirrored.address, maxBytes);
    return await readFile(path);
  } catch (error) {
    throw error instanceof PermanentError
      ? error
      : new PermanentError(`Cannot read ${mirrored.address}: ${messageOf(error)}`);
  }
}

/**
 * A mirror may hold a checkout, whose links are a stranger's. `orBeside` is for a mirror of one repository, which
 * may have a `.git` that the config leaves out.
 */
async function realPathWithin(
  file: string,
  mirrored: Mirrored,
  { orBeside = false } = {},
): Promise<{ path: string; root: string }> {
  const path = await realpath(file);
  const root = orBeside ? path : await realpath(parseGitUrl(mirrored.root).path);
  if (join(path, sep).startsWith(join(root, sep))) return { path, root };
  throw new PermanentError(`${mirrored.address} leads out of the mirror by a symbolic link.`);
}
