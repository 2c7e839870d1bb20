import type { PreviewTerms } from "../../model/spec/preview.ts";
import type { RequestRecord } from "../pull-requests/record.ts";
import { isOnBase } from "../pull-requests/repositories.ts";
import { trustedCommit } from "../pull-requests/trust.ts";

/** What a request asks of one app's preview. `why` completes "since …". */
export type Wish =
  | { is: "wanted"; revision: string }
  | { is: "unwanted" | "idle"; why: string }
  /** It gets none, and keeps one that it has. */
  | { is: "unknown" };

/** `repository` is the `repositoryKey` of the one that has the request. */
export function wishOf(request: RequestRecord, repository: string, terms: PreviewTerms, now: number): Wish {
  const { state, labels, isFork, isBaseDefault, activeAt } = request;
  const { label, forkLabel, base = "HEAD", ttlMs = Number.POSITIVE_INFINITY } = terms;
  if (state !== "open") return { is: "unwanted", why: `the request is ${state}` };
  if (base === "HEAD" && isBaseDefault === undefined) return { is: "unknown" };
  if (!isOnBase({ kind: "git", url: terms.repository, ref: base, path: "." }, repository, request))
    return { is: "unwanted", why: "the request is for another branch" };
  if ([label, isFork && forkLabel].some((needed) => needed && !labels.includes(needed)))
    return { is: "unwanted", why: "the request has lost its label" };
  if (now - activeAt >= ttlMs) return { is: "idle", why: "the request is idle. A push brings it back" };
  const revision = trustedCommit(request, forkLabel);
  return revision ? { is: "wanted", revision } : { is: "unknown" };
}
