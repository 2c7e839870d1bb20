import { checkRef, formatGitUrl, type GitUrl, parseGitUrl } from "../../formats/git-url.ts";
import { sha256 } from "../../model/digest.ts";
import { PermanentError } from "../../model/errors.ts";
import type { Snapshots } from "../../model/snapshots.ts";
import type { SourceKind, SourceOf } from "../../model/spec/source.ts";
import type { Remotes } from "../../sources/closures/pack.ts";
import { packedTree } from "../../sources/packed-tree.ts";
import type { OpenChart } from "../../sources/remote-chart.ts";
import { type DirectoryNode, SourceTree } from "../../sources/source-tree.ts";
import { getFiles } from "../../store/packs.ts";
import type { Services } from "../stage.ts";
import { openChart } from "./charts/open.ts";
import { newestChartInstead } from "./charts/registry.ts";
import { download } from "./download.ts";
import type { FetchRun } from "./fetch-run.ts";
import { type ReferringSource, type Repositories, refuseLocalFromRemote } from "./git/repositories.ts";
import { isCommitId } from "./git/repository.ts";
import type { Artifacts } from "./oci/artifacts.ts";
import { openOci, urlAtRef } from "./oci/source.ts";

/** What opening a source may use. */
export interface SourceAccess {
  services: Services;
  repositories: Repositories;
  artifacts: Artifacts;
  snapshots: Snapshots;
  run: FetchRun;
}

export interface OpenSource {
  root: DirectoryNode;
  /** Fixes the whole content. */
  revision: string;
  /** The first line of a commit's message. */
  subject?: string;
  resolvedAt: number;
  /** For the log. */
  description: string;
  remotes: Remotes;
}

interface SourceOpener<S> {
  /** The source as `--ref` changes it. Nothing if its kind has no refs. */
  atRef(source: S, ref: string): S | undefined;
  /** `pinned` is the revision of an earlier deploy, to be used in place of the newest. */
  open(source: S, pinned: string | undefined, access: SourceAccess): Promise<OpenSource>;
}

const git: SourceOpener<SourceOf<"git">> = {
  atRef: (source, ref) => ({ ...source, ref }),
  open: ({ url, ref }, pinned, access) => openGit(parseGitUrl(url), pinned ?? ref, access),
};

const dir: SourceOpener<SourceOf<"dir">> = {
  atRef: () => undefined,
  async open({ dir, uploaded }, pinned, access): Promise<OpenSource> {
    const { blobs } = access.services;
    const { context } = access.run;
    const snapshot = access.snapshots[dir];
    if (!snapshot)
      throw new PermanentError(`The request holds no copy of the directory ${dir}. Deploy it again.`);
    const revision = `sha256:${sha256(await blobs.get(snapshot))}`;
    if (pinned !== undefined && pinned !== revision) {
      context.warn(
        `A directory keeps no history, so ${dir} is used as it is now, not as it was at ${pinned}.`,
      );
    }
    return {
      root: packedTree(await getFiles(blobs, snapshot)),
      revision,
      resolvedAt: context.now(),
      description: `${dir} at ${revision.slice(0, 19)}`,
      remotes: remotesOf(uploaded ? `The upload of ${dir}` : undefined, access),
    };
  },
};

const oci: SourceOpener<SourceOf<"oci">> = {
  atRef: (source, ref) => ({ ...source, url: urlAtRef(source.url, ref) }),
  open: async ({ url }, pinned, access) => ({
    ...(await openOci(url, pinned, access).catch(async (error: unknown) =>
      openOci(await newestChartInstead(url, error, access), pinned, access),
    )),
    remotes: remotesOf(url, access),
  }),
};

const inline: SourceOpener<SourceOf<"inline">> = {
  atRef: () => undefined,
  open: async ({ files }, _pinned, access) => ({
    ...openInline(files, access.run.context.now()),
    remotes: remotesOf("the request", access),
  }),
};

const openers: { [K in SourceKind]: SourceOpener<SourceOf<K>> } = { git, dir, oci, inline };

export function openerFor<K extends SourceKind>(kind: K): SourceOpener<SourceOf<K>> {
  return openers[kind];
}

/** For an install that reads nothing but a remote chart. */
export function emptySource({ digest, resolvedAt, name }: OpenChart, access: SourceAccess): OpenSource {
  const remotes = remotesOf(undefined, access);
  return { root: packedTree(new Map()), revision: digest, resolvedAt, description: name, remotes };
}

/** Files that the spec itself holds. */
function openInline(files: Record<string, string>, now: number): Omit<OpenSource, "remotes"> {
  const entries = Object.entries(files);
  return {
    root: packedTree(new Map(entries.map(([name, text]) => [name, Buffer.from(text)]))),
    revision: `sha256:${sha256(JSON.stringify(entries))}`,
    resolvedAt: now,
    description: `${Object.keys(files).join(", ")} from the request`,
  };
}

async function openGit(url: GitUrl, ref: string | undefined, access: SourceAccess): Promise<OpenSource> {
  const { repositories, run } = access;
  const { commit, resolvedAt } = await repositories.resolve(url, ref ?? "HEAD", run);
  const { root, subject } = await repositories.checkout(url, commit, run);
  const description = `${formatGitUrl(url)} at ${commit.slice(0, 12)}`;
  return { root, revision: commit, subject, resolvedAt, description, remotes: remotesOf(url, access) };
}

function remotesOf(from: ReferringSource, access: SourceAccess): Remotes {
  return {
    download: (url) => download(url, access.run),
    chart: (address) => openChart(address, access),
    async open(base): ReturnType<Remotes["open"]> {
      const url = parseGitUrl(base.url);
      refuseLocalFromRemote(from, url);
      const { ref = "HEAD" } = base;
      checkRef(ref);
      if (!isCommitId(ref)) await access.run.followBase({ url: formatGitUrl(url), ref });
      const { root, revision, description, remotes } = await openGit(url, ref, access);
      access.run.context.log.info(`Fetched the base ${description}`);
      return {
        tree: new SourceTree(root),
        label: `${formatGitUrl(url)}@${revision.slice(0, 12)}//`,
        remotes,
      };
    },
  };
}
