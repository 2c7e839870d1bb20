import { headOf, type Lane } from "./lane.ts";
import { type DeployHead, isAutomatic, kindOf } from "./record.ts";

type Ranked = Pick<DeployHead, "terms" | "createdAt">;

/** Whether a deploy goes ahead of routine ones, in queues and at limits. So does any that an urgent one waits for. */
export function isUrgent(deploy: Ranked, lane: Lane): boolean {
  if (isUrgentItself(deploy)) return true;
  if (!kindOf(deploy).writes) return false;
  if (deploy.createdAt <= (lane.awaitedAt ?? 0)) return true;
  // A snapshot lacks the middle of a long queue. Pushes merge, so it is explicit requests that make a queue long.
  return lane.queue.map((id) => headOf(lane, id)).some((queued) => !queued || isUrgentItself(queued));
}

function isUrgentItself(deploy: Ranked): boolean {
  return !isAutomatic(deploy) || kindOf(deploy).purpose === "restore";
}
