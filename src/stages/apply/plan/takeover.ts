import { isForbidden } from "../../../kube/errors.ts";
import { objectRef } from "../../../kube/wire.ts";
import { appKinds } from "../../../model/former-tools.ts";
import { stringAt } from "../../../model/json.ts";
import type { ApplyRun } from "../apply-run.ts";
import { diffOfChange } from "../diff/change.ts";
import type { Examined } from "./examine.ts";

/** A first deploy with hooks, of an app that Argo CD may have deployed. */
export function mayFollowArgoCd({ context, hooks, inventory }: ApplyRun): boolean {
  return context.spec.replaces?.kind === "Application" && hooks.length > 0 && !inventory.stored;
}

/** Whether it finds the app just as Argo CD has synced it. Its hooks have then run, and a migration is not to run again. */
export async function isSyncedByArgoCd(run: ApplyRun, changes: readonly Examined[]): Promise<boolean> {
  if (changes.length === 0) return false;
  for (const change of changes) if (!(await diffOfChange(run, change)).changesOnlyOwner) return false;
  return !(await hasUnfinishedSync(run));
}

/** Only the live Application can tell of a hook that has failed. */
async function hasUnfinishedSync({ cluster, context, signal }: ApplyRun): Promise<boolean> {
  const { spec } = context;
  const { namespace = "", name, cluster: home } = spec.replaces ?? {};
  const resource = await cluster.preferredResource(appKinds.Application.group, "Application", signal);
  if (!resource || !name || (home || spec.cluster) !== spec.cluster) return false;
  try {
    const application = await cluster
      .within([])
      .get(objectRef(resource.apiVersion, "Application", namespace, name), {
        signal,
      });
    return (stringAt(application, ["status", "operationState", "phase"]) ?? "Succeeded") !== "Succeeded";
  } catch (error) {
    if (!isForbidden(error)) throw error;
    context.warn(
      `The hooks are taken to have run under Argo CD. Whether its last sync failed cannot be told without the right to get Application ${namespace}/${name}.`,
    );
    return false;
  }
}
