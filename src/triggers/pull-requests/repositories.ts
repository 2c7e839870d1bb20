import { repositoryKey } from "../../formats/repository-key.ts";
import type { PullRequestsSpec } from "../../model/spec/pull-requests.ts";
import type { PlainSource } from "../../model/spec/source.ts";
import type { AppSpec, PreviewedSpec } from "../../model/spec/spec.ts";
import type { Contents } from "../../pipeline/catalogue/merge.ts";
import { sourcesOf } from "../followers.ts";
import type { RequestRecord } from "./record.ts";

export type FollowingSpec = AppSpec & { pullRequests: PullRequestsSpec };

/** A repository whose pull requests some app follows. */
export interface FollowedRepository {
  /** Its `repositoryKey`. */
  key: string;
  /** Each way in which a source writes it. */
  urls: string[];
  specs: FollowingSpec[];
  everyMs: number;
  /** Some source names no ref. */
  followsDefault: boolean;
}

/** Where a request would be merged. */
export type Base = Pick<RequestRecord, "base" | "isBaseDefault">;

const indexes = new WeakMap<Contents, ReadonlyMap<string, FollowedRepository>>();

/** By key. */
export function followedRepositories(contents: Contents): ReadonlyMap<string, FollowedRepository> {
  const { apps, previewed } = contents;
  const index =
    indexes.get(contents) ??
    indexOf([...[...apps.values()].flat(), ...[...previewed.values()].map(followerFor)].filter(isFollowing));
  indexes.set(contents, index);
  return index;
}

export function isFollowing(spec: AppSpec): spec is FollowingSpec {
  return spec.pullRequests !== undefined && spec.barred === undefined;
}

/** Previews may be for another repository or branch than any target reads. This spec stands for them, and is never deployed. */
function followerFor({ previewTemplate, ...like }: PreviewedSpec): FollowingSpec {
  const { repository: url, base: ref, forkLabel: label, everyMs } = previewTemplate;
  const source = { kind: "git", url, ref, path: "." } as const;
  return { ...like, source, installs: [{ name: like.app }], pullRequests: { diff: false, label, everyMs } };
}

function indexOf(specs: readonly FollowingSpec[]): Map<string, FollowedRepository> {
  const index = new Map<string, FollowedRepository>();
  for (const spec of specs) {
    for (const source of sourcesOf(spec)) {
      if (source.kind !== "git" || source.tags) continue;
      const key = repositoryKey(source.url);
      if (key === undefined) continue;
      const { everyMs } = spec.pullRequests;
      const repository = index.get(key) ?? { key, urls: [], specs: [], everyMs, followsDefault: false };
      if (!repository.urls.includes(source.url)) repository.urls.push(source.url);
      if (repository.specs.at(-1) !== spec) repository.specs.push(spec);
      repository.everyMs = Math.min(repository.everyMs, everyMs);
      repository.followsDefault ||= (source.ref ?? "HEAD") === "HEAD";
      index.set(key, repository);
    }
  }
  return index;
}

/** Whether merging there would move the source. */
export function isOnBase(source: PlainSource, repository: string, { base, isBaseDefault }: Base): boolean {
  if (source.kind !== "git" || source.tags || repositoryKey(source.url) !== repository) return false;
  const { ref = "HEAD" } = source;
  return ref === "HEAD"
    ? isBaseDefault === true
    : [base, `heads/${base}`, `refs/heads/${base}`].includes(ref);
}

/** The targets that merging there would reach. */
export function specsOnBase({ key, specs }: FollowedRepository, base: Base): FollowingSpec[] {
  return specs.filter((spec) => sourcesOf(spec).some((source) => isOnBase(source, key, base)));
}
