import { parseIdentityKey } from "../../../inventory/format.ts";
import { unlessUnavailable } from "../../../kube/errors.ts";
import { mapAt } from "../../../model/json.ts";
import { describeOrigin, type KubeObject } from "../../../model/object.ts";
import { LimitError, refusalOfObject } from "../../../model/team.ts";
import { limitsOf } from "../../limits.ts";
import type { ApplyRun } from "../apply-run.ts";
import { listed } from "../refusals.ts";

/** Refuses a deploy with any object beyond the app's limits, before it reads or writes one. */
export async function checkLimits(run: ApplyRun, objects: readonly KubeObject[], advice = ""): Promise<void> {
  if (limitsOf(run.context).length === 0) return;
  const refusals = await Promise.all(objects.map((object) => refusalOf(run, object)));
  const lines = refusals.filter((line) => line !== undefined);
  if (lines.length > 0) throw new LimitError(listed("objects were refused", lines) + advice);
}

/** The app's own namespace is created in any case, so a manifest that asks for no more than that is met. */
export async function checkOwnNamespace(run: ApplyRun): Promise<void> {
  const { ownNamespace, context } = run;
  if (!ownNamespace) return;
  const body = await run.bodies.stored(ownNamespace);
  const added = { ...context.spec.labels, ...context.deploy.options.labels };
  const asksMore =
    Object.keys(mapAt(body, ["metadata", "labels"]) ?? {}).some((key) => !Object.hasOwn(added, key)) ||
    Object.keys(mapAt(body, ["metadata", "annotations"]) ?? {}).length > 0;
  const advice = " The app's own namespace is created without it, but gets no labels or annotations.";
  if (asksMore) await checkLimits(run, [ownNamespace], advice);
}

async function refusalOf(
  { cluster, context, signal }: ApplyRun,
  object: KubeObject,
): Promise<string | undefined> {
  const { identity, origin } = object;
  // The cluster decides the scope, since the app may bring a CRD that says otherwise.
  const resource = await cluster
    .preferredResource(identity.group, identity.kind, signal)
    .catch(unlessUnavailable);
  const namespace = resource && (resource.namespaced ? identity.namespace || cluster.namespace : "");
  const refusal = refusalOfObject(limitsOf(context), {
    ...identity,
    namespace: namespace ?? identity.namespace,
  });
  return refusal && `${describeOrigin(origin)}: ${refusal}`;
}

/** Why an object that the inventory lists is not even read. The team may have edited that list, or had wider limits. */
export function refusalOfListed({ context }: ApplyRun, key: string): string | undefined {
  return refusalOfObject(limitsOf(context), parseIdentityKey(key));
}
