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
  const binding = limitsOf(context).filter(
    ({ logins, namespaces, serviceAccount }) =>
      !logins?.includes(`${namespace}/${name}`) && (!isOpen(namespaces) || serviceAccount),
  );
  const cluster = await context.cluster();
  const reader = binding.length === 0 ? cluster.unconfined() : cluster.within(binding);
  return reader.get(objectRef("v1", "Secret", namespace, name), { signal: context.signal });
}
