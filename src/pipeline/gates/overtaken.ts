import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { writerMark } from "../../model/writer.ts";
import { kindOf } from "../lanes/record.ts";
import type { Gate, Question } from "./gate.ts";

/** Between installs too, the newest wins and not the last to arrive. */
export const overtaken: Gate = {
  moments: ["inventory"],
  ask({ deploy, lane, app, inventory }) {
    const writer = inventory?.writer;
    if (!app || !writer) return undefined;
    // A primary may have taken this very deploy to another revision than the replica that has replaced it knows of.
    const isUnknown =
      writer.deploy === deploy.id
        ? writer.revision !== deploy.revision
        : writer.deploy === lane.outranked?.deploy;
    if (!isUnknown) return undefined;
    const isSource = kindOf(deploy).purpose === "source";
    const mayLookAgain = isSource && !inventory.hasWritten && followsRef(deploy, app.spec);
    const reason = `Deploy ${writer.deploy}, of another install or a Redis that was lost, has written to ${lane.name} meanwhile.`;

    // A retry has noted nothing if the deploy that it repeats had not. Nor has one that an older worker fetched.
    const { notedWriter = isSource && deploy.resolvedAt === undefined ? "" : undefined } = deploy;
    const cameBetween = notedWriter === undefined ? inventory.hasWritten : notedWriter !== writerMark(writer);
    if (mayLookAgain)
      return cameBetween ? { answer: "refetch", reason, notedWriter: writerMark(writer) } : undefined;
    // A replica that fell behind still has requests that its primary had finished with.
    const lastOwn = [writer, ...(writer.predecessors ?? [])].find(
      ({ lineage }) => lineage && lineage === lane.lineage,
    );
    const isReplayed =
      !!lastOwn &&
      (lastOwn.requestedAt > deploy.createdAt || (lastOwn !== writer && lastOwn.deploy === deploy.id));
    // A rollout resolved its ref long before a later member could note anything. Only the two clocks can tell.
    const isOutrun = writer.requestedAt > (deploy.cue?.release?.resolvedAt ?? Number.POSITIVE_INFINITY);
    return cameBetween || isReplayed || isOutrun
      ? { answer: "supersede", by: writer.deploy, reason }
      : undefined;
  },
};

/** Whether a new look at the source gives the newest content. Otherwise the request itself says what to deploy. */
function followsRef({ terms, sources }: Question["deploy"], { source }: AppSpec): boolean {
  const { ref, confirm, builds, fixedImages } = terms.options;
  if (
    ref ||
    confirm ||
    builds?.length ||
    fixedImages?.length ||
    terms.basedOn ||
    terms.rollout ||
    sources === "deployed"
  )
    return false;
  const followed = source && sourceFacts(source).followed;
  return !!followed && !(followed.in === "git" && /^[0-9a-f]{40,64}$/.test(followed.ref));
}
