import { isFinal } from "../model/deploy.ts";
import { type DeployRecord, leftItsMark } from "../pipeline/lanes/record.ts";
import type { Standing } from "./standing.ts";

/** Whether a poll's render shows something that the lane has not yet tried to deploy. */
export function sourceChanged(poll: DeployRecord, { lane, latest }: Standing): boolean {
  // The source is out of reach, and there is no telling.
  if (poll.state === "cancelled" || (poll.error && poll.failures > 0)) return false;
  if (!latest) return true;
  const sameRevision = latest.revision === poll.revision;
  if (!isFinal(latest.state) && !latest.content) return latest.revision !== undefined && !sameRevision;
  // A broken commit is deployed once, so that its failure is on record and someone is told.
  if (poll.error) return !sameRevision || latest.error?.stage !== poll.error.stage;
  // Undoing a failed image update would only make the next poll of images try it again.
  if (latest.error && latest.updates && sameRevision && latest.spec === poll.spec) return false;
  return poll.content !== latest.content && poll.content !== lane.rejected;
}

/** Whether a registry has an image that the lane has not yet tried to deploy. */
export function imagesChanged(poll: DeployRecord, { lane, latest, applied }: Standing): boolean {
  if (poll.state !== "succeeded" || poll.content === lane.rejected) return false;
  const isAboutToLook = latest && !isFinal(latest.state) && !latest.content && latest.updates?.includes("*");
  const tried = new Set((latest?.content ? latest : applied)?.images.map(imageAtPlace));
  return (
    !isAboutToLook && poll.images.some((one) => one.reason === "registry" && !tried.has(imageAtPlace(one)))
  );
}

/** Whether the check found drift from a deploy that is still the lane's latest, and so one that succeeded. */
export function needsCorrection(check: DeployRecord, { lane }: Standing): boolean {
  return check.state === "succeeded" && leftItsMark(check) && check.terms.basedOn === lane.latest;
}

function imageAtPlace({
  namespace,
  deployment,
  container,
  resultImage,
}: DeployRecord["images"][number]): string {
  return [namespace, deployment, container, resultImage].join(" ");
}
