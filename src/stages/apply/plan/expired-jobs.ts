import { explainAbsence } from "../../../health/explain.ts";
import type { Inventory } from "../../../inventory/format.ts";
import { type JsonMap, numberAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import { isJob } from "../object-kinds.ts";
import { desiredOf } from "../steps/outgoing.ts";
import { shortDigest } from "./fingerprint.ts";
import { keyOf } from "./plan.ts";

// A Job that its time to live has deleted has done its work, and creating it would do that again.

export async function expiredJobs(
  run: ApplyRun,
  live: ReadonlyMap<string, JsonMap>,
): Promise<Set<KubeObject>> {
  const absent = run.objects.filter((object) => isJob(object.identity) && !live.has(keyOf(object)));
  const answers = await Promise.all(absent.map((job) => hasExpired(run, job)));
  return new Set(absent.filter((_, at) => answers[at]));
}

async function hasExpired(run: ApplyRun, job: KubeObject): Promise<boolean> {
  const { context, inventory, memory } = run;
  const isDrift = context.deploy.kind.purpose === "drift";
  if (!isDrift && !inventory.current?.objects[keyOf(job)]) return false;
  const seconds = await timeToLive(run, job);
  if (seconds === undefined) return false;
  if (isDrift) return true;

  const recorded = inventory.current?.jobs?.[keyOf(job)];
  const isRecorded = recorded?.digest === shortDigest(job.digest);
  // Someone has deleted it to have it run again.
  if (isRecorded && context.now() < recorded.since + seconds * 1000) return false;
  // A deploy that did not finish has left no record, and one that did not wait has recorded a Job that may have failed.
  if (!isRecorded && memory.fingerprints[keyOf(job)]?.desired !== shortDigest(desiredOf(run, job)))
    return false;
  const { state } = await explainAbsence(job.identity, run);
  return isRecorded ? state !== "failed" : state === "ready";
}

/** The inventory's `jobs`, for a deploy that has done all its work. */
export async function jobsThatRan(run: ApplyRun): Promise<Inventory["jobs"]> {
  const { deploy } = run.context;
  const { jobs, writer } = run.inventory.current ?? {};
  if (writer?.deploy !== deploy.id) return jobs;
  const entries = run.objects
    .filter(({ identity }) => isJob(identity))
    .map(async (job) => {
      if ((await timeToLive(run, job)) === undefined) return [];
      const isNew = ["created", "replaced"].includes(run.outcomes.actionOn(job) ?? "");
      const since = isNew ? deploy.requestedAt : (jobs?.[keyOf(job)]?.since ?? 0);
      return [[keyOf(job), { digest: shortDigest(job.digest), since }] as const];
    });
  const ran = (await Promise.all(entries)).flat();
  return ran.length > 0 ? Object.fromEntries(ran) : undefined;
}

async function timeToLive(run: ApplyRun, job: KubeObject): Promise<number | undefined> {
  return numberAt(await run.bodies.stored(job), ["spec", "ttlSecondsAfterFinished"]);
}
