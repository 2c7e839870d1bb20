import { unlessStatus } from "../../forges/api/reply.ts";
import type { Forge } from "../../forges/forge.ts";
import type { Store } from "../../store/store.ts";
import { sourcesOf } from "../followers.ts";
import type { RequestRecord } from "./record.ts";
import { type FollowingSpec, isOnBase } from "./repositories.ts";
import { StoredRequests } from "./storage.ts";
import { trustedCommit } from "./trust.ts";

export interface OpenRequest extends RequestRecord {
  /** The only commit of it that may be fetched for this app. For a fork it may be absent, or older than the head. */
  trusted: string | undefined;
}

/**
 * The open requests into the branch that a target follows, oldest first, as last seen. `repository` is a `repositoryKey`.
 * One that is missing need not be closed, since Redis may have been lost. Only `isKnownClosed` can tell.
 */
export async function openRequestsOf(
  store: Store,
  repository: string,
  spec: FollowingSpec,
): Promise<OpenRequest[]> {
  const sources = sourcesOf(spec);
  return (await new StoredRequests(store, repository).all())
    .filter(
      (record) => record.state === "open" && sources.some((source) => isOnBase(source, repository, record)),
    )
    .map((record) => ({ ...record, trusted: trustedCommit(record, spec.pullRequests.label) }));
}

/** True only if the forge says now that it is closed or merged. It throws if the forge fails. */
export async function isKnownClosed(forge: Forge, number: number): Promise<boolean> {
  const request = await forge.pullRequest(number).catch(unlessStatus(404));
  return request !== undefined && request.state !== "open";
}
