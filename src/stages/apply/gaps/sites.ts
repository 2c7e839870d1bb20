import { splitApiVersion } from "../../../model/identity.ts";
import { isMap, type Json, type JsonMap, stringAt, valueAt } from "../../../model/json.ts";
import type { FieldPath } from "../ownership/field-paths.ts";

/**
 * Where maps are in objects of some kinds, as in `Service spec.ports.*`. A `*` is each item of a list. `POD` is the pod's
 * spec in any kind that has one, and `CONTAINER` each of its containers.
 */
export type Place = string;

export interface Site {
  map: JsonMap;
  /** Takes each list on the way to be keyed by `name`. */
  path: FieldPath;
}

const podSpecs: Readonly<Record<string, string>> = {
  "/Pod": "spec",
  "/PodTemplate": "template.spec",
  "/ReplicationController": "spec.template.spec",
  "apps/DaemonSet": "spec.template.spec",
  "apps/Deployment": "spec.template.spec",
  "apps/ReplicaSet": "spec.template.spec",
  "apps/StatefulSet": "spec.template.spec",
  "batch/CronJob": "spec.jobTemplate.spec.template.spec",
  "batch/Job": "spec.template.spec",
};

export function sitesOf(body: JsonMap, place: Place): Site[] {
  const { group } = splitApiVersion(stringAt(body, ["apiVersion"]) ?? "");
  return routesOf(place, group, stringAt(body, ["kind"]) ?? "").flatMap((route) =>
    follow(body, route.split(".").filter(Boolean), []),
  );
}

function routesOf(place: Place, group: string, kind: string): string[] {
  const podSpec = podSpecs[`${group}/${kind}`];
  if (place.startsWith("POD")) return podSpec ? [place.replace("POD", podSpec)] : [];
  if (place.startsWith("CONTAINER")) {
    const lists = podSpec ? ["containers", "initContainers"] : [];
    return lists.map((list) => place.replace("CONTAINER", `${podSpec}.${list}.*`));
  }
  const [named, route = ""] = place.split(" ");
  return named === kind ? [route] : [];
}

function follow(value: Json | undefined, [step, ...rest]: string[], path: FieldPath): Site[] {
  if (step === undefined) return isMap(value) ? [{ map: value, path }] : [];
  if (step !== "*") return follow(valueAt(value, [step]), rest, [...path, `f:${step}`]);
  return (Array.isArray(value) ? value : []).flatMap((item) =>
    follow(item, rest, [...path, `k:${JSON.stringify({ name: stringAt(item, ["name"]) })}`]),
  );
}
