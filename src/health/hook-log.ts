import type { Cluster } from "../kube/cluster.ts";
import { type ObjectRef, refOf } from "../kube/wire.ts";
import { messageOf } from "../model/errors.ts";
import { stringAt } from "../model/json.ts";
import { currentPods } from "./evidence.ts";
import { worstTrouble } from "./pod-trouble.ts";

const tailLines = 30;

/**
 * The last lines from the failing container of a Job or Pod; empty if it has no pod. A log that cannot
 * be read gives a note instead of an error, which would hide the hook's own failure.
 */
export async function hookLog(object: ObjectRef, cluster: Cluster, signal?: AbortSignal): Promise<string> {
  try {
    const body = await cluster.get(object, { signal });
    const pods = body ? await currentPods(body, { cluster, signal }) : [];
    const trouble = worstTrouble(pods);
    const pod = trouble?.pod ?? pods[0];
    if (!pod) return "";
    const { namespace, name } = refOf(pod).identity;
    const source = trouble?.log ?? { container: stringAt(pod, ["spec", "containers", 0, "name"]) };
    return (await cluster.logs(namespace, name, { ...source, tailLines, signal })).trimEnd();
  } catch (error) {
    signal?.throwIfAborted();
    return `(The log cannot be read. ${messageOf(error)})`;
  }
}
