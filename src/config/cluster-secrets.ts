import { describeUnknown } from "../formats/unknown-name.ts";
import type { Place } from "./place.ts";
import type { Settings } from "./schema/settings.ts";

/** Checks that each kubeconfig Secret lies on a cluster that can be reached without it. */
export function checkClusterSecrets(settings: Settings["clusters"], place: Place): void {
  const clusters = new Map(Object.entries(settings ?? {}));
  for (const [name, { secret, kubeconfig }] of clusters) {
    if (!secret) continue;
    if (kubeconfig) place.at(name).report("has both kubeconfig and secret. Remove one.");
    const host = place.at(name, "secret", "cluster");
    if (!clusters.has(secret.cluster))
      host.report(describeUnknown("cluster", secret.cluster, [...clusters.keys()]));
    const trail = [name];
    let next: string | undefined = secret.cluster;
    for (; next !== undefined && !trail.includes(next); next = clusters.get(next)?.secret?.cluster)
      trail.push(next);
    if (next === name) host.report(`makes a cycle: ${[...trail, name].join(" -> ")}.`);
  }
}
