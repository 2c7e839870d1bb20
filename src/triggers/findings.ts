import { isFinal } from "../model/deploy.ts";
import type { DeployRecord } from "../pipeline/lanes/record.ts";
import type { Baseline } from "./baseline.ts";

/** Whether a poll's render shows something that the lane has not yet tried to deploy. */
export function sourceChanged(poll: DeployRecord, { tried }: Baseline): boolean {
  // The source is out of reach, and there is no telling.
  if (poll.state === "cancelled" || (poll.error && poll.failures > 0)) return false;
  if (!tried) return true;
  const sameRevision = tried.revision === poll.revision;
  if (isUnreached(tried)) {
    const known = tried.revision ?? tried.polled;
    // One that has no revision and has not ended will look for the newest.
    if (poll.revision === undefined || (tried.revision === undefined && !isFinal(tried.state))) return false;
    return known !== poll.revision || tried.spec !== poll.spec;
  }
  if (!isFinal(tried.state) && !tried.content) return tried.revision !== undefined && !sameRevision;
  // A broken commit is deployed once, so that its failure is on record and someone is told.
  if (poll.error) return !sameRevision || tried.error?.stage !== poll.error.stage;
  // Undoing a failed image update would only make the next poll of images try it again.
  if (tried.error && tried.updates && sameRevision && tried.spec === poll.spec) return false;
  return poll.content !== tried.content;
}

/** Whether a registry has an image that the lane has not yet tried to deploy. */
export function imagesChanged(poll: DeployRecord, { tried, applied }: Baseline): boolean {
  if (poll.state !== "succeeded") return false;
  // The rollout's first target looks for it, and knows what it has tried.
  if (tried && isUnreached(tried) && (tried.cue?.release || isFinal(tried.state))) return false;
  const isAboutToLook = tried && !isFinal(tried.state) && !tried.content && tried.updates?.includes("*");
  const known = new Set((tried?.content ? tried : applied)?.images.map(imageAtPlace));
  return (
    !isAboutToLook && poll.images.some((one) => one.reason === "registry" && !known.has(imageAtPlace(one)))
  );
}

/** Its rollout has yet to come to this lane, or has stopped short of it. */
function isUnreached({ terms, content, state }: DeployRecord): boolean {
  return terms.rollout !== undefined && !content && state !== "failed";
}

function imageAtPlace({
  namespace,
  deployment,
  container,
  resultImage,
}: DeployRecord["images"][number]): string {
  return [namespace, deployment, container, resultImage].join(" ");
}
