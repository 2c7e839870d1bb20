import { isFinal } from "../../../model/deploy.ts";
import type { BlobId } from "../../../model/object.ts";
import type { LaneChange } from "../change.ts";
import { headOf, historyOf, isLater, type Lane, outrankedBy } from "../lane.ts";
import type { DeployHead, Fields } from "../record.ts";
import { isOnlyNamed, writersIn } from "../releases.ts";
import { recordSuccess } from "./end.ts";

/** A deploy that has ended elsewhere, with its blobs in Redis. */
export interface Arrival {
  head: DeployHead;
  fields: Fields;
  blobs: BlobId[];
}

/** As in `Recalled`, but by the ids that the deploys have in this Redis. */
export interface ClusterOrder {
  order: readonly string[];
  writer: string | undefined;
  standing: string | undefined;
}

/** Puts deploys that other installs made into the history, oldest first. They are no news, so no event tells of them. */
export function recall(change: LaneChange, arrivals: readonly Arrival[], cluster: ClusterOrder): void {
  const { lane, commands } = change;
  const outranked = outrankedBy(lane);
  change.wantsHistory = true;
  for (const [at, { head, fields, blobs }] of arrivals.entries()) {
    const known = lane.deploys.get(head.id);
    if (known && !isOnlyNamed(known)) continue;
    const position = known?.position ?? positionOf(head, lane, cluster, arrivals.length - at);
    change.create({ ...head, position }, fields);
    change.requiredBlobs.push(...blobs);
    commands.pin(["deploy-blobs", head.id], blobs);
    commands.addFor("ZREM", ["expiring"], head.id);
    change.register(head.terms.app);
    if (!lane.cluster) change.updateLane({ cluster: head.terms.cluster });
    const isOutdated = writersIn(lane).some(
      (other) => other.state === "succeeded" && isLater(other, change.deploy(head.id)),
    );
    if (head.id === cluster.standing && !isOutdated) recordSuccess(change, head, fields.overrides);
  }
  const writer = headOf(lane, cluster.writer);
  const lifted = !!writer && !isOnlyNamed(writer);
  // The mark itself stays, since it also supersedes a deploy that the other has overtaken.
  if (outranked) change.updateLane({ outranked: { ...outranked, applied: lane.applied, lifted } });
}

/**
 * The cluster's order decides where it can, and otherwise the clocks do. Nothing for the end of the history.
 * It leaves room for `count` deploys in all.
 */
function positionOf(
  arrival: DeployHead,
  lane: Lane,
  cluster: ClusterOrder,
  count: number,
): number | undefined {
  const history = historyOf(lane).reverse();
  const rank = cluster.order.indexOf(arrival.id);
  const isBefore = ({ id, state, effect, content }: DeployHead): boolean =>
    cluster.order.slice(0, rank).includes(id) ||
    (arrival.id === cluster.writer &&
      isFinal(state) &&
      (effect === "changed" || content !== arrival.content));
  const isAfter = ({ id, state, createdAt }: DeployHead): boolean =>
    cluster.order.includes(id) || id === cluster.writer || !isFinal(state) || createdAt > arrival.createdAt;
  // Past an unfinished deploy it would count as the newer of the two, and supersede it.
  const unfinished = history.findIndex(({ state }) => !isFinal(state));
  const earliest = history.slice(0, unfinished < 0 ? undefined : unfinished).findLastIndex(isBefore) + 1;
  const at = history.findIndex((deploy, index) => index >= earliest && isAfter(deploy));
  const next = history[at]?.position;
  if (next === undefined) return undefined;
  const previous = Math.max(history[at - 1]?.position ?? 0, next - 1);
  return previous + (next - previous) / (count + 1);
}
