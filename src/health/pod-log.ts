import type { Cluster } from "../kube/cluster.ts";
import { type ObjectRef, refOf } from "../kube/wire.ts";
import { messageOf } from "../model/errors.ts";
import { stringAt } from "../model/json.ts";
import { currentPods } from "./evidence.ts";
import { worstTrouble } from "./pod-trouble.ts";
import type { LogSource } from "./verdict.ts";

const tailLines = 30;

/** The last lines from the failing container of a Job or Pod; empty if it has no pod. */
export function hookLog(object: ObjectRef, cluster: Cluster, signal?: AbortSignal): Promise<string> {
  return orNote(signal, async () => {
    const body = await cluster.get(object, { signal });
    const pods = body ? await currentPods(body, { cluster, signal }) : [];
    const trouble = worstTrouble(pods);
    const pod = trouble?.pod ?? pods[0];
    if (!pod) return "";
    const source = trouble?.log ?? { container: stringAt(pod, ["spec", "containers", 0, "name"]) };
    return crashLog({ pod: refOf(pod).identity, ...source }, cluster, signal);
  });
}

export function crashLog(
  { pod, ...source }: LogSource,
  cluster: Cluster,
  signal?: AbortSignal,
): Promise<string> {
  return orNote(signal, async () =>
    (await cluster.logs(pod.namespace, pod.name, { ...source, tailLines, signal })).trimEnd(),
  );
}

/** The lines that end an error's message. Nothing for an empty log. */
export function describeLog(log: string): string {
  return log ? `\nIts log ends:\n${log.replace(/^/gm, "  ")}` : "";
}

/** A log that cannot be read gives a note instead of an error, which would hide the pod's own failure. */
function orNote(signal: AbortSignal | undefined, read: () => Promise<string>): Promise<string> {
  return read().catch((error: unknown) => {
    signal?.throwIfAborted();
    return `(The log cannot be read. ${messageOf(error)})`;
  });
}
