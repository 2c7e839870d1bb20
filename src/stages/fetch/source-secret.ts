import { objectRef } from "../../kube/wire.ts";
import type { JsonMap } from "../../model/json.ts";
import { isOpen } from "../../model/team.ts";
import { limitsOf } from "../limits.ts";
import type { StageContext } from "../stage.ts";

/** A Secret with a source's credentials or keys. Flux and Argo CD read those with their own rights, and not with the app's. */
export async function readSourceSecret(
  namespace: string,
  name: string,
  context: StageContext,
): Promise<JsonMap | undefined> {
  const isLent = limitsOf(context).every(
    ({ logins, namespaces, serviceAccount }) =>
      logins?.includes(`${namespace}/${name}`) || (isOpen(namespaces) && !serviceAccount),
  );
  const cluster = await context.cluster();
  return (isLent ? cluster.unconfined() : cluster).get(objectRef("v1", "Secret", namespace, name), {
    signal: context.signal,
  });
}
