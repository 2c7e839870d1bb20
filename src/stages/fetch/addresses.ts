import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { formatGitUrl, type GitUrl, type NetworkUrl, readUrl } from "../../formats/git-url.ts";
import { mirroredBy } from "../../formats/mirrors.ts";
import { gitAddress, httpAddress } from "../../formats/reach.ts";
import type { SourceOf } from "../../model/spec/source.ts";
import { LimitError } from "../../model/team.ts";
import type { FetchRun } from "./fetch-run.ts";
import { findGitDirectory } from "./git/local-repository.ts";
import { isCheckedOut } from "./mirrored.ts";

/** Throws unless the app may read this repository. One on this machine is judged by where it really is, too. */
export async function admitRepository(role: string, url: GitUrl, { reach }: FetchRun): Promise<void> {
  reach.enforce(role, gitAddress(url));
  if (url.protocol !== "file" || !reach.isLimited) return;
  const path = await realpath(findGitDirectory(url.path));
  reach.enforce(`${role} ${url.path} leads elsewhere, and`, gitAddress({ protocol: "file", path }));
  if (isCheckedOut({ path, root: sep }))
    throw new LimitError(
      `${role} ${url.path} is among the files of another repository, so it could lead out of the app's sources.`,
    );
}

/** The same for a directory that the producer has read. The main config, an entry's `app` and a request may name any. */
export async function admitDirectory(
  { dir, uploaded }: SourceOf<"dir">,
  { reach, context }: FetchRun,
): Promise<void> {
  const { app, provider, copyOf } = context.spec;
  const definition = context.config.own.definitions.get(app);
  const isInMainFile = definition !== undefined && definition.included === undefined;
  if (!reach.isLimited || uploaded || copyOf || provider !== undefined || isInMainFile) return;
  // A worker on another machine may lack it.
  for (const path of [dir, await realpath(dir).catch(() => dir)])
    reach.enforce("The directory", { protocol: "file", host: "", path });
}

/**
 * The same for an address that a host has given. A mirror may refer to its own files, which are judged as the
 * addresses that they stand for.
 */
export function admitReferral(role: string, to: URL | NetworkUrl, { reach, context }: FetchRun): void {
  const address = to instanceof URL ? httpAddress(to) : gitAddress(to);
  const text = to instanceof URL ? to.origin + to.pathname : formatGitUrl(to);
  const aliases = mirroredBy(text, context.config.mirrors).flatMap((written) => {
    const url = readUrl(written);
    return url ? [{ ...gitAddress(url), isGit: address.isGit }] : [];
  });
  reach.enforce(role, address, aliases);
}
