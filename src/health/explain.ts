import { isForbidden } from "../kube/errors.ts";
import { objectRef, refOf } from "../kube/wire.ts";
import type { Identity } from "../model/identity.ts";
import { type JsonMap, stringAt } from "../model/json.ts";
import { kindKey } from "./assess.ts";
import { currentPods, eventsOf, type HealthContext } from "./evidence.ts";
import { worstTrouble } from "./pod-trouble.ts";
import { failed, type HealthVerdict, pending, ready, reasonOf } from "./verdict.ts";

const shownEvents = 3;
const jobFailures = ["BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes"];

/** Adds what an unready object's pods and events say, which may show that it has failed for good. */
export async function explain(
  body: JsonMap,
  verdict: HealthVerdict,
  context: HealthContext,
  since = 0,
): Promise<HealthVerdict> {
  const trouble = worstTrouble(await currentPods(body, context));
  const witness = trouble?.pod ?? body;
  const { identity } = refOf(witness);
  const events = await eventsOf(identity, context, stringAt(witness, ["metadata", "uid"]));
  const warnings = [...new Set(events.filter(({ type }) => type === "Warning").map(reasonOf))].slice(
    -shownEvents,
  );
  const ofPod = trouble && [witness !== body && `Pod ${identity.name}`, trouble.message || "not ready"];
  const parts = [
    verdict.message,
    ofPod?.filter(Boolean).join(": "),
    warnings.length > 0 && `Last events: ${warnings.join("; ")}`,
  ];
  // A Job has a limit of its own on crashes. Kubernetes rounds its times down to the second.
  const crashing = body.kind !== "Job" && (trouble?.crashLoopAt ?? -Infinity) + 1000 > since;
  return {
    state: trouble?.hopeless || crashing ? "failed" : verdict.state,
    message: parts.filter(Boolean).join(". "),
    ...(trouble?.log && { crashed: { pod: identity, ...trouble.log } }),
  };
}

/** An object that was written and is gone. */
export async function explainAbsence(identity: Identity, context: HealthContext): Promise<HealthVerdict> {
  if (kindKey(identity) !== "batch/Job") return failed("it was deleted before it became ready");
  // A short time to live can remove a Job between two looks. Its events outlive it.
  const events = await eventsOf(identity, context);
  const uid = (event: JsonMap | undefined): string | undefined => stringAt(event, ["involvedObject", "uid"]);
  const lastRun = events.filter((event) => uid(event) === uid(events.at(-1)));
  const failure = lastRun.find((event) => jobFailures.includes(stringAt(event, ["reason"]) ?? ""));
  if (failure) return failed(reasonOf(failure));
  if (lastRun.some(({ reason }) => reason === "Completed")) return ready;
  return pending("it is gone, and no event says how it ended. Give it a longer ttlSecondsAfterFinished");
}

/** A `WaitForFirstConsumer` claim binds only once a pod uses it, so the deploy waits for that pod instead. */
export async function awaitsConsumer(claim: JsonMap, { cluster, signal }: HealthContext): Promise<boolean> {
  const className = stringAt(claim, ["spec", "storageClassName"]);
  if (!className || stringAt(claim, ["metadata", "deletionTimestamp"])) return false;
  try {
    const storageClass = await cluster.get(objectRef("storage.k8s.io/v1", "StorageClass", "", className), {
      signal,
    });
    return storageClass?.volumeBindingMode === "WaitForFirstConsumer";
  } catch (error) {
    // Credentials for one namespace cannot tell, and to wait could block the claim's own consumer.
    if (isForbidden(error)) return true;
    throw error;
  }
}
