import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { type Files, tempDirectory, writeFiles } from "./files.ts";

/** A repository on branch `main`. If `files` are given, they are its first commit. */
export async function gitRepository(files?: Files) {
  const directory = await tempDirectory();
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = async (...args: string[]) =>
    (await execa("git", [...identity, ...args], { cwd: directory })).stdout;
  /** Gives the new commit's id. */
  const commit = async (changes: Files, message = "Change") => {
    await writeFiles(directory, changes);
    await git("add", "--all");
    await git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  };
  await git("init", "--quiet", "--initial-branch=main");
  if (files) await commit(files, "Start");
  return { directory, url: pathToFileURL(directory).href, git, commit };
}
