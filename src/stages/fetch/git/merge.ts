import { PermanentError, TransientError } from "../../../model/errors.ts";
import type { Programs } from "../../../programs/programs.ts";
import type { FetchRun } from "../fetch-run.ts";

export class MergeConflict extends PermanentError {
  override name = "MergeConflict";

  constructor(readonly files: string[]) {
    super(`The merge has conflicts in ${files.join(", ")}.`);
  }
}

/** No setting of this machine, such as a merge driver, has a say. And equal merges get equal ids, which caches go by. */
const env = {
  ...{ GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", LC_ALL: "C" },
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((who) => [
      [`GIT_${who}_NAME`, "Towline"],
      [`GIT_${who}_EMAIL`, "towline@localhost"],
      [`GIT_${who}_DATE`, "2000-01-01T00:00:00Z"],
    ]),
  ),
};

/** Merges two commits of a bare repository, and gives a commit of the result that no ref names. */
export async function mergeCommits(
  programs: Programs,
  gitDirectory: string,
  [base, head]: readonly [string, string],
  { context: { signal }, limits }: FetchRun,
): Promise<string> {
  const git = (...args: string[]): ReturnType<Programs["run"]> =>
    programs.run("git", ["--git-dir", gitDirectory, ...args], { env, signal, timeoutMs: limits.gitFetchMs });
  const merged = await git("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head);
  const [tree, ...conflicts] = merged.stdout.toString().split("\0").filter(Boolean);
  if (/^usage:|unknown rev --write-tree/m.test(merged.stderr))
    throw new PermanentError("To merge a pull request, the fetch worker needs git 2.38 or later.");
  if (merged.stderr.includes("unrelated histories"))
    throw new PermanentError("The request and its base have no commit in common.");
  if (!tree) throw new TransientError(`git could not merge: ${merged.stderr.trim() || merged.ending}`);
  if (merged.ending !== "success") throw new MergeConflict(conflicts);
  const made = await git("commit-tree", "-p", base, "-p", head, "-m", "Merge", tree);
  if (made.ending !== "success")
    throw new TransientError(`git could not store a merge: ${made.stderr.trim()}`);
  return made.stdout.toString().trim();
}
