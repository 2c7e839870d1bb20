import { isDeepStrictEqual } from "node:util";
import { parseImageReference } from "../../model/image-reference.ts";
import type { SeenImage } from "../../model/images.ts";
import type { Backend } from "../backend.ts";
import { historyOf, type Lane, laneName } from "../lanes/lane.ts";
import type { DeployHead, DeployRecord } from "../lanes/record.ts";
import { isRelease } from "../lanes/releases.ts";
import type { Verdict } from "../lanes/watches.ts";
import { findMarks, type Marks } from "./record.ts";
import { RolloutStorage } from "./storage.ts";

/** For a deploy that has resolved: how its release has not passed an earlier step, if it has not and would change its lane. */
export async function findUnproven(
  { lanes, records, watches, store }: Pick<Backend, "lanes" | "records" | "watches" | "store">,
  deploy: DeployRecord,
  lane: Lane,
): Promise<string | undefined> {
  const { after = [] } = deploy.safeguards ?? {};
  if (after.length === 0 || (lane.given?.content === deploy.content && lane.given?.deploy === lane.applied))
    return undefined;
  const { app } = deploy.terms;
  const names = after.map(({ target }) => laneName({ app, target }));
  const [earlier, verdicts, { ledger }] = await Promise.all([
    lanes.readAll(names, { withHistory: true }),
    watches.verdicts(names),
    new RolloutStorage(store.keyspace).ledger(app),
  ]);
  for (const [at, { target, soakMs }] of after.entries()) {
    const there = earlier[at];
    if (!there) continue;
    const releases = historyOf(there).filter((one) => isRelease(one) && one.revision === deploy.revision);
    if (releases.length === 0) return `Revision ${deploy.revision} has not been deployed to ${target}`;
    const same = (await records.findAll(releases.map(({ id }) => id))).filter((one) =>
      isSameRelease(deploy, one),
    );
    if (same.length === 0 && releases.every(({ terms }) => terms.confinedTo !== undefined))
      return `Only a Secret that no encryptionKey vouches for says that revision ${deploy.revision} was deployed to ${target}`;
    if (same.length === 0) return `These images and sources have not been deployed together to ${target}`;
    const standing = { lane: there, soakMs, marks: findMarks(ledger, target), verdict: verdicts[at] };
    if (!same.some((one) => hasPassed(one, standing)))
      return `Revision ${deploy.revision} has not passed at ${target}`;
  }
  return undefined;
}

function isSameRelease(own: DeployRecord, theirs: DeployRecord): boolean {
  return (
    isDeepStrictEqual(own.revisions, theirs.revisions) &&
    own.images.every((image) => hasRun(image, theirs.images))
  );
}

/** What a target's own config or overlay says is its own, and so is an image that the other does not use. */
function hasRun(own: SeenImage, report: readonly SeenImage[]): boolean {
  const repositoryOf = ({ image }: SeenImage): string => parseImageReference(image)?.repository.id ?? image;
  const isWritten = ({ reason }: SeenImage): boolean => reason === "source" || reason === "config";
  const theirs = report.filter((one) => repositoryOf(one) === repositoryOf(own));
  if (own.reason === "config" || theirs.length === 0 || (isWritten(own) && theirs.every(isWritten)))
    return true;
  const isLookedUp = own.reason === "registry" || own.reason === "deployed";
  if (isLookedUp && theirs.every(({ versionFilter }) => versionFilter !== own.versionFilter)) return true;
  return theirs.some(({ resultImage }) => resultImage === own.resultImage);
}

/** By a rollout or, if it was deployed alone, by having been healthy there for as long as the soak is. */
function hasPassed(
  { content = "", finishedAt = 0 }: DeployHead,
  {
    lane,
    soakMs,
    marks,
    verdict,
  }: { lane: Lane; soakMs: number; marks: Marks | undefined; verdict: Verdict | undefined },
): boolean {
  if (marks?.halted?.content === content || lane.given?.undoes === content) return false;
  if (soakMs === 0 || marks?.passed.includes(content)) return true;
  const isRunning = lane.given?.content === content && verdict?.state === "healthy";
  return isRunning && lane.now - Math.max(finishedAt, verdict.since) >= soakMs;
}
