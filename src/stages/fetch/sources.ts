import { checkRef, formatGitUrl, type GitUrl, parseGitUrl } from "../../formats/git-url.ts";
import { gitMirror } from "../../formats/mirrors.ts";
import { httpAddress } from "../../formats/reach.ts";
import { sha256 } from "../../model/digest.ts";
import { PermanentError } from "../../model/errors.ts";
import type { GitCommit } from "../../model/git-commit.ts";
import type { Snapshots } from "../../model/snapshots.ts";
import { mainPart, type SourceKind, type SourceOf, type TagRange } from "../../model/spec/source.ts";
import { LimitError } from "../../model/team.ts";
import type { Remotes } from "../../sources/closures/pack.ts";
import { packedTree } from "../../sources/packed-tree.ts";
import type { OpenChart } from "../../sources/remote-chart.ts";
import { SourceTree } from "../../sources/source-tree.ts";
import { ignoring } from "../../sources/views/ignoring.ts";
import { getFiles } from "../../store/packs.ts";
import { limitsOf } from "../limits.ts";
import type { Services } from "../stage.ts";
import { admitDirectory, admitRepository } from "./addresses.ts";
import { openChart } from "./charts/open.ts";
import { newestChartInstead } from "./charts/registry.ts";
import { openComposed } from "./composed.ts";
import { loginToRepository } from "./credentials.ts";
import { download } from "./download.ts";
import type { FetchRun } from "./fetch-run.ts";
import { type ReferringSource, type Repositories, refuseLocalFromRemote } from "./git/repositories.ts";
import { isCommitId } from "./git/repository.ts";
import { confinedRemotes } from "./merge/remotes.ts";
import type { Artifacts } from "./oci/artifacts.ts";
import { loginToRegistry } from "./oci/login.ts";
import { openOci, referenceOf, urlAtRef } from "./oci/source.ts";
import type { OpenSource } from "./open-source.ts";
import { verifyRevision } from "./verify/git.ts";

/** What opening a source may use. */
export interface SourceAccess {
  services: Services;
  repositories: Repositories;
  artifacts: Artifacts;
  snapshots: Snapshots;
  run: FetchRun;
  /** Is told of a git source's commit as soon as that is known, and not of a remote base's. */
  onCommit?: ((commit: GitCommit) => void) | undefined;
}

interface SourceOpener<S> {
  /** The source as `--ref` changes it. Nothing if its kind has no refs. */
  atRef(source: S, ref: string): S | undefined;
  /** `pinned` is the revision of an earlier deploy, to be used in place of the newest. */
  open(source: S, pinned: string | undefined, access: SourceAccess): Promise<OpenSource>;
}

const git: SourceOpener<SourceOf<"git">> = {
  atRef: ({ tags: _, ...source }, ref) => ({ ...source, ref }),
  async open(source, pinned, access): Promise<OpenSource> {
    const url = parseGitUrl(source.url);
    await admitRepository("The source", url, access.run);
    const mirror = gitMirror(url, access.run.context.config.mirrors);
    const contacted = mirror ? parseGitUrl(mirror.address) : url;
    const run =
      url.protocol === "file" ? access.run : await loginToRepository(url, contacted, source, access.run);
    const opened = await openGit(
      url,
      pinned ?? source.tags ?? source.ref ?? "HEAD",
      { ...access, run },
      source,
      run.context.side?.headFor(source),
    );
    return { ...opened, root: ignoring(opened.root, source.ignore) };
  },
};

const dir: SourceOpener<SourceOf<"dir">> = {
  atRef: () => undefined,
  async open(source, pinned, access): Promise<OpenSource> {
    await admitDirectory(source, access.run);
    const { dir, uploaded, ignore } = source;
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
      root: ignoring(packedTree(await getFiles(blobs, snapshot)), ignore),
      revision,
      resolvedAt: context.now(),
      description: `${dir} at ${revision.slice(0, 19)}`,
      remotes: remotesOf(uploaded ? `The upload of ${dir}` : undefined, access),
    };
  },
};

const oci: SourceOpener<SourceOf<"oci">> = {
  atRef: ({ tags: _, ...source }, ref) => ({ ...source, url: urlAtRef(source.url, ref) }),
  async open(source, pinned, given): Promise<OpenSource> {
    const access = { ...given, run: await loginToRegistry(source.url, source, given.run) };
    const opened = await openOci(source, pinned, access).catch(async (error: unknown) => {
      if (source.tags) throw error;
      return openOci({ ...source, url: await newestChartInstead(source.url, error, access) }, pinned, access);
    });
    await access.artifacts.verify(referenceOf(source.url), opened.revision, source.verify, access.run);
    return { ...opened, root: ignoring(opened.root, source.ignore), remotes: remotesOf(source.url, access) };
  },
};

const inline: SourceOpener<SourceOf<"inline">> = {
  atRef: () => undefined,
  open: async ({ files }, _pinned, access) => ({
    ...openInline(files, access.run.context.now()),
    remotes: remotesOf("the request", access),
  }),
};

const compose: SourceOpener<SourceOf<"compose">> = {
  atRef(source, ref): SourceOf<"compose"> | undefined {
    const [name, main] = mainPart(source) ?? [];
    if (name === undefined || !main) return undefined;
    const moved = openerFor(main.kind).atRef(main, ref);
    return moved && { ...source, parts: { ...source.parts, [name]: moved } };
  },
  open: (source, pinned, access) =>
    openComposed(
      source,
      pinned,
      (part, pin) => openerFor(part.kind).open(part, pin, access),
      access.run.limits,
    ),
};

const openers: { [K in SourceKind]: SourceOpener<SourceOf<K>> } = { git, dir, oci, inline, compose };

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

async function openGit(
  url: GitUrl,
  wanted: string | TagRange,
  access: SourceAccess,
  { submodules = true, verify = [] }: Pick<SourceOf<"git">, "submodules" | "verify"> = {},
  head?: string,
): Promise<OpenSource> {
  const { repositories, run } = access;
  const revision = await repositories.resolve(url, wanted, run);
  access.onCommit?.({ repository: formatGitUrl(url), commit: revision.commit });
  for (const verification of verify) await verifyRevision(url, revision, verification, access);
  const { resolvedAt } = revision;
  const commit = head ? await repositories.merge(url, [revision.commit, head], run) : revision.commit;
  const { root, subject } = await repositories.checkout(url, commit, run, { submodules });
  const description = `${formatGitUrl(url)} at ${commit.slice(0, 12)}`;
  return { root, revision: commit, subject, resolvedAt, description, remotes: remotesOf(url, access) };
}

function remotesOf(from: ReferringSource, access: SourceAccess): Remotes {
  const { side } = access.run.context;
  const remotes = freeRemotesOf(from, access);
  return side ? confinedRemotes(remotes, side) : remotes;
}

function freeRemotesOf(from: ReferringSource, access: SourceAccess): Remotes {
  return {
    async download(url): Promise<Buffer> {
      // What is no URL is refused as malformed, with no request.
      if (URL.canParse(url)) access.run.reach.enforce("The file", httpAddress(new URL(url)));
      return download(url, access.run);
    },
    chart: (address) => openChart(address, access),
    async open(base): ReturnType<Remotes["open"]> {
      const url = parseGitUrl(base.url);
      refuseLocalFromRemote(from, url);
      const against = limitsOf(access.run.context).find(({ remoteBases }) => remoteBases === false);
      if (against)
        throw new LimitError(`${formatGitUrl(url)} is a remote base, and ${against.name} allows none.`);
      await admitRepository("The remote base", url, access.run);
      const { ref = "HEAD" } = base;
      checkRef(ref);
      const mirror = gitMirror(url, access.run.context.config.mirrors);
      const followed = isCommitId(ref) ? [] : [url, ...(mirror ? [parseGitUrl(mirror.address)] : [])];
      for (const one of followed) await access.run.followBase({ url: formatGitUrl(one), ref });
      const { root, revision, description, remotes } = await openGit(url, ref, {
        ...access,
        onCommit: undefined,
      });
      access.run.context.log.info(`Fetched the base ${description}`);
      return {
        tree: new SourceTree(root),
        label: `${formatGitUrl(url)}@${revision.slice(0, 12)}//`,
        remotes,
      };
    },
  };
}
