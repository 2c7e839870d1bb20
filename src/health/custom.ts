import type { ReadinessRule } from "../config/config.ts";
import { type Json, type JsonMap, numberAt, stringAt, valueAt } from "../model/json.ts";
import {
  condition,
  failed,
  type HealthVerdict,
  lagsBehind,
  pending,
  ready,
  unobserved,
  withReason,
} from "./verdict.ts";

/** By the conventional conditions. A resource that has none is ready: many kinds never get a status. */
export function byConditions(body: JsonMap): HealthVerdict {
  const stalled = condition(body, "Stalled", "True");
  const reconciling = condition(body, "Reconciling", "True");
  const readiness = condition(body, "Ready");
  const reports = [body.status, stalled, readiness];
  if (reports.some((report) => lagsBehind(body, numberAt(report, ["observedGeneration"])))) return unobserved;
  if (stalled) return failed(withReason("it has stalled", stalled));
  if (reconciling) return pending(withReason("it is reconciling", reconciling));
  return readiness && readiness.status !== "True" ? pending(withReason("it is not ready", readiness)) : ready;
}

/** An Argo Workflow tells how it ended only by its phase. */
export function workflow(body: JsonMap): HealthVerdict {
  const phase = stringAt(body, ["status", "phase"]);
  const message = stringAt(body, ["status", "message"]);
  const said = `its phase is ${phase || "unset"}${message ? `: ${message}` : ""}`;
  if (phase === "Succeeded") return ready;
  return phase === "Failed" || phase === "Error" ? failed(said) : pending(said);
}

export function byRule(body: JsonMap, rule: ReadinessRule): HealthVerdict {
  if (lagsBehind(body, numberAt(body, ["status", "observedGeneration"]))) return unobserved;
  const found = follow(body, rule.path);
  const value = found === undefined || typeof found === "object" ? undefined : String(found);
  if (value !== undefined && rule.failed.includes(value)) return failed(`${rule.path} is ${value}`);
  if (value !== undefined && rule.ready.includes(value)) return ready;
  return pending(`${rule.path} is ${value ?? "unset"}, not ${rule.ready.join(" or ")}`);
}

/** Steps are parted by dots. In a list, a step is an index or an item's `type`, as conditions have. */
function follow(body: JsonMap, path: string): Json | undefined {
  const steps = path.split(/(?<!\\)\./).filter(Boolean);
  let value: Json | undefined = body;
  for (const step of steps.map((escaped) => escaped.replaceAll("\\.", "."))) {
    value = Array.isArray(value)
      ? value.find((item, index) => String(index) === step || valueAt(item, ["type"]) === step)
      : valueAt(value, [step]);
  }
  return value;
}
