import { type JsonMap, mapsAt, numberAt, stringAt, valueAt } from "../model/json.ts";
import {
  condition,
  failed,
  type HealthVerdict,
  lagsBehind,
  pending,
  ready,
  reasonOf,
  unobserved,
  withReason,
} from "./verdict.ts";

export function deployment(body: JsonMap): HealthVerdict {
  if (isUnobserved(body)) return unobserved;
  if (valueAt(body, ["spec", "paused"]) === true) return { state: "ready", message: "its rollout is paused" };
  const updated = count(body, "updatedReplicas");
  const progress =
    shortOf(updated, wanted(body), "updated") ??
    leftOver(count(body, "replicas") - updated) ??
    shortOf(count(body, "availableReplicas"), wanted(body), "available");
  if (progress === undefined) return ready;
  const message = withReason(progress, condition(body, "ReplicaFailure", "True"));
  return missedDeadline(body) ? failed(`ProgressDeadlineExceeded: ${message}`) : pending(message);
}

/** Going back to an old ReplicaSet leaves the last rollout's condition standing for a moment. */
function missedDeadline(body: JsonMap): boolean {
  const progressing = condition(body, "Progressing", "False");
  if (progressing?.reason !== "ProgressDeadlineExceeded") return false;
  const missedAt = stringAt(progressing, ["lastUpdateTime"]);
  return mapsAt(body, ["metadata", "managedFields"])
    .filter(
      (entry) => entry.subresource === undefined && valueAt(entry, ["fieldsV1", "f:spec"]) !== undefined,
    )
    .every((entry) => missedAt === undefined || (stringAt(entry, ["time"]) ?? "") < missedAt);
}

export function statefulSet(body: JsonMap): HealthVerdict {
  if (isUnobserved(body)) return unobserved;
  const partition = numberAt(body, ["spec", "updateStrategy", "rollingUpdate", "partition"]) ?? 0;
  const toUpdate = updatesOnDelete(body) ? 0 : wanted(body) - partition;
  // Only `availableReplicas` honours minReadySeconds, and old servers lack it.
  const measure = numberAt(body, ["spec", "minReadySeconds"]) ? "availableReplicas" : "readyReplicas";
  return verdictOn(
    shortOf(count(body, "updatedReplicas"), toUpdate, "updated") ??
      leftOver(count(body, "replicas") - wanted(body)) ??
      shortOf(count(body, measure), wanted(body), "ready"),
  );
}

export function daemonSet(body: JsonMap): HealthVerdict {
  if (isUnobserved(body)) return unobserved;
  const nodes = count(body, "desiredNumberScheduled");
  return verdictOn(
    shortOf(count(body, "updatedNumberScheduled"), updatesOnDelete(body) ? 0 : nodes, "updated") ??
      shortOf(count(body, "numberAvailable"), nodes, "available"),
  );
}

export function replicaSet(body: JsonMap): HealthVerdict {
  if (isUnobserved(body)) return unobserved;
  const progress = shortOf(count(body, "availableReplicas"), wanted(body), "available");
  return verdictOn(progress && withReason(progress, condition(body, "ReplicaFailure", "True")));
}

export function job(body: JsonMap, hook: boolean): HealthVerdict {
  // `FailureTarget` comes first; `Failed` follows once the pods have stopped.
  const failure = condition(body, "Failed", "True") ?? condition(body, "FailureTarget", "True");
  if (failure) return failed(reasonOf(failure) || "it failed");
  if (condition(body, "Complete", "True")) return ready;
  if (valueAt(body, ["spec", "suspend"]) !== true) return pending("it has not completed");
  return { state: hook ? "pending" : "ready", message: "it is suspended" };
}

export function pod(body: JsonMap, hook: boolean): HealthVerdict {
  const phase = stringAt(body, ["status", "phase"]);
  if (phase === "Succeeded") return ready;
  if (phase === "Failed") return failed("it failed");
  if (hook) return pending("it has not completed");
  if (lagsBehind(body, numberAt(body, ["status", "observedGeneration"]))) return unobserved;
  return condition(body, "Ready", "True") ? ready : pending("it is not ready");
}

/** These controllers always name the generation, so a status without one is not theirs yet. */
export function isUnobserved(body: JsonMap): boolean {
  return lagsBehind(body, count(body, "observedGeneration"));
}

function count(body: JsonMap, field: string): number {
  return numberAt(body, ["status", field]) ?? 0;
}

function wanted(body: JsonMap): number {
  return numberAt(body, ["spec", "replicas"]) ?? 1;
}

function updatesOnDelete(body: JsonMap): boolean {
  return stringAt(body, ["spec", "updateStrategy", "type"]) === "OnDelete";
}

function shortOf(have: number, want: number, state: string): string | undefined {
  return have < want ? `${have} of ${want} pods ${state}` : undefined;
}

function leftOver(pods: number): string | undefined {
  return pods > 0 ? `${pods} old ${pods === 1 ? "pod is" : "pods are"} still running` : undefined;
}

function verdictOn(progress: string | undefined): HealthVerdict {
  return progress === undefined ? ready : pending(progress);
}
