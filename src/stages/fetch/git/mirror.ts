import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { z } from "zod";
import { formatGitUrl, type NetworkUrl } from "../../../formats/git-url.ts";
import { sha256 } from "../../../model/digest.ts";
import { messageOf, PermanentError, TransientError } from "../../../model/errors.ts";
import type { Services } from "../../stage.ts";
import type { FetchRun } from "../fetch-run.ts";
import { type Listing, listOnce } from "../listing.ts";
import { type Failed, fetchError } from "./failures.ts";
import { mergeCommits } from "./merge.ts";
import type { MirrorDirectory } from "./mirror-directory.ts";
import type { GitObject } from "./object-reader.ts";
import {
  AnnotatedTag,
  annotatedTagsIn,
  isCommitId,
  ObjectStore,
  type Repository,
  tagsIn,
} from "./repository.ts";
import { fetchCommand, transfer } from "./transport.ts";

const Lookup = z.object({ commit: z.string().optional(), startedAt: z.number() });

const everyRef = ["refs/heads/*", "refs/tags/*"];

/** A repository on another machine, read through a mirror on this one. */
export class Mirror implements Repository {
  readonly #objects: ObjectStore;
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly services: Services,
    private readonly url: NetworkUrl,
    private readonly directory: MirrorDirectory,
  ) {
    this.#objects = new ObjectStore(services.programs, directory.path);
  }

  async resolve(ref: string, run: FetchRun): Promise<string | undefined> {
    if (isCommitId(ref)) return (await this.read(`${ref}^{commit}`, 0, ref, run))?.id;
    const { context } = run;
    const { value } = await this.services.cache.remember(
      {
        kind: "git-ref",
        key: [formatGitUrl(this.url), ref, ...run.viewpoint],
        schema: Lookup,
        ttlMs: 3_600_000,
        // A lookup that began before the request arrived may have missed the push that caused it.
        usable: ({ startedAt }) => startedAt > context.deploy.requestedAt,
      },
      async () => {
        const startedAt = context.now();
        return { commit: await this.#lookUp(ref, run), startedAt };
      },
    );
    return value.commit;
  }

  tags(run: FetchRun): Promise<string[]> {
    return this.#list({ kind: "git-tags", schema: z.array(z.string()) }, ["--refs"], tagsIn, run);
  }

  annotatedTags(run: FetchRun): Promise<AnnotatedTag[]> {
    return this.#list({ kind: "git-tag-objects", schema: z.array(AnnotatedTag) }, [], annotatedTagsIn, run);
  }

  async merge(commits: readonly [string, string], run: FetchRun): Promise<string> {
    for (const commit of commits) {
      // The host's words must not reach a pull request, where a `PermanentError` is shown.
      const found = await this.resolve(commit, run).catch((cause: unknown) => {
        throw cause instanceof PermanentError ? new TransientError(cause.message, { cause }) : cause;
      });
      // A forge copies a fork's commit to the base repository a moment after the push.
      if (!found) throw new TransientError(`${formatGitUrl(this.url)} does not have the commit ${commit}.`);
    }
    return mergeCommits(this.services.programs, this.directory.path, commits, run);
  }

  async read(name: string, maxBytes: number, commit: string, run: FetchRun): Promise<GitObject | undefined> {
    const read = (): Promise<GitObject | undefined> => this.#objects.read(name, maxBytes);
    const fetchAndRead = async (): Promise<GitObject | undefined> => {
      // Some servers give out a commit only as part of a branch or a tag.
      if (!(await this.#fetch([commit], run))) await this.#fetch(everyRef, run);
      return read();
    };
    const restore = async (): Promise<GitObject | undefined> => {
      const object = (await read()) ?? (await fetchAndRead());
      if (object || !(await this.#objects.commitOf(commit))) return object;
      // A commit arrives with all its objects, so this one has been damaged since.
      await this.#discard(run);
      return fetchAndRead();
    };
    // To wait for another run's fetch is to wait for the host too.
    return (await read()) ?? run.callHost(this.url.host, () => this.#inTurn(restore));
  }

  async #list<T>(
    listing: Pick<Listing<T>, "kind" | "schema">,
    options: readonly string[],
    parse: (printed: string) => T,
    run: FetchRun,
  ): Promise<T> {
    const { url, directory, services } = this;
    const key = [formatGitUrl(url), ...run.viewpoint];
    const { content } = await listOnce(services.cache, run, { ...listing, key }, async () => {
      await onDisk(directory.create());
      const request = { programs: services.programs, gitDirectory: directory.path, url };
      const outcome = await transfer(
        { ...request, command: ["ls-remote", "--tags", ...options], refs: [] },
        run,
      );
      if (typeof outcome !== "string") throw fetchError(outcome, url);
      return parse(outcome);
    });
    return content;
  }

  async #lookUp(ref: string, run: FetchRun): Promise<string | undefined> {
    const [tip] = (await this.#fetch([ref], run)) ?? [];
    if (tip) return (await this.read(`${tip}^{commit}`, 0, tip, run))?.id;
    if (!/^[\da-f]{4,}$/i.test(ref)) return undefined;
    // No server expands a short commit id.
    await this.#fetch(everyRef, run);
    return this.#objects.commitOf(ref);
  }

  /** Gives the ids that the refs point at, or nothing if the server lacks one. */
  async #fetch(refs: readonly string[], run: FetchRun, mayRebuild = true): Promise<string[] | undefined> {
    const { directory, url } = this;
    await onDisk(directory.create());
    const unmark = await onDisk(directory.mark());
    const outcome = await this.#receive(refs, run).finally(async () => {
      // What cannot be removed now goes when the cache is next trimmed.
      await unmark()
        .then(() => directory.removeLeftovers())
        .catch(() => {});
    });
    if (Array.isArray(outcome)) return outcome;
    if (outcome.failure === "no-such-ref") return undefined;
    if (outcome.failure !== "damaged" || !mayRebuild) throw fetchError(outcome, url);
    await this.#discard(run);
    return this.#fetch(refs, run, false);
  }

  async #receive(refs: readonly string[], run: FetchRun): Promise<string[] | Failed> {
    const { directory, url } = this;
    const { programs } = this.services;
    const incoming = `refs/incoming/${randomUUID()}`;
    const refspecs = refs.map((ref) => `${ref}:${incoming}/${ref.endsWith("*") ? ref : sha256(ref)}`);
    const outcome = await transfer(
      { programs, gitDirectory: directory.path, url, command: fetchCommand, refs: refspecs },
      run,
    );
    this.#objects.reset();
    if (typeof outcome !== "string") return outcome;
    const tips = await onDisk(directory.adopt(incoming));
    if (tips.length === 0 && refs !== everyRef)
      throw new TransientError("The git mirror was replaced while in use.");
    await onDisk(directory.tidy(programs, run.limits.gitFetchMs, run.context.signal));
    return tips;
  }

  async #discard({ context }: FetchRun): Promise<void> {
    context.log.info(`The mirror of ${formatGitUrl(this.url)} is damaged. Fetching it anew.`);
    await onDisk(this.directory.discard());
    this.#objects.reset();
  }
}

/** The disk may be full, or another process may have discarded the mirror. */
function onDisk<T>(work: Promise<T>): Promise<T> {
  return work.catch((cause: unknown) => {
    throw new TransientError(`Cannot update the git mirror: ${messageOf(cause)}`, { cause });
  });
}
