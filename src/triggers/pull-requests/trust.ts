import type { Labelling, Push } from "../../forges/forge.ts";
import type { Doubt, RequestRecord } from "./record.ts";

/** Whoever labels sooner than this after a push has looked at the commit before it. */
export const raceMs = 5000;

/**
 * The newest commit that a writer has pushed, or has vouched for with this label. It is not the head once a fork has
 * pushed again.
 */
export function trustedCommit(request: RequestRecord, label: string): string | undefined {
  return request.isFork ? request.grants.find((grant) => grant.label === label)?.commit : request.head;
}

export function isHeadTrusted(request: RequestRecord, label: string): boolean {
  return request.head !== undefined && trustedCommit(request, label) === request.head;
}

/**
 * Why a label does not cover the head, if it does not. A label names no commit, so the head must be shown to have been
 * there before it: by the forge's record of pushes or, where that has gaps, by when Towline first saw it. All times are
 * the forge's, and no webhook counts, since any may be late or lost.
 */
export function doubtAbout(
  { head, headUpdatedAt }: Pick<RequestRecord, "head" | "headUpdatedAt">,
  labelling: Labelling | undefined,
  push: Push | undefined,
): Doubt["why"] | undefined {
  if (!labelling?.byWriter) return "not-by-writer";
  if (push?.commit === undefined)
    return labelling.at >= Math.max(headUpdatedAt, push?.at ?? 0) + raceMs ? undefined : "not-after-push";
  const isAfter = push.commit === head && labelling.at >= push.at + (push.isFirst ? 0 : raceMs);
  return isAfter ? undefined : "not-after-push";
}
