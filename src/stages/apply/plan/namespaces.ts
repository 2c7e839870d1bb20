import { parseIdentityKey } from "../../../inventory/format.ts";
import { isConflict, isForbidden } from "../../../kube/errors.ts";
import { type ObjectRef, objectRef } from "../../../kube/wire.ts";
import { TransientError } from "../../../model/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { ApplyRun } from "../apply-run.ts";
import { isNamespace } from "../object-kinds.ts";
import { allAnswered, namespaceLeaving } from "../refusals.ts";
import { isTerminating } from "../steps/preconditions.ts";
import { writeAll } from "../steps/write.ts";
import { keyOf } from "./plan.ts";

/** The app's own namespace, its installs' and those that it renders, as far as they do not exist. */
export async function missingNamespaces(
  run: ApplyRun,
  live: ReadonlyMap<string, JsonMap>,
): Promise<string[]> {
  const { address, cluster, context, signal } = run;
  const rendered = run.objects.filter(({ identity }) => isNamespace(identity));
  const leaving = rendered.find((object) => isTerminating(live.get(keyOf(object))));
  if (leaving) throw namespaceLeaving(leaving.identity.name);
  const accounted = new Set([
    ...[...live.keys()].map((key) => parseIdentityKey(key).namespace),
    ...rendered.map(({ identity }) => identity.name),
  ]);
  if (run.inventory.stored) accounted.add(address.namespace);
  const used = new Set([...run.objects, ...run.hooks].map(({ identity }) => identity.namespace));
  const ofInstalls = context.spec.installs.flatMap(
    ({ namespace = "" }) => (used.has(namespace) && namespace) || [],
  );

  const unknown = [...new Set([address.namespace, ...ofInstalls])].filter((name) => !accounted.has(name));
  const absent = unknown.map(async (name) => {
    try {
      return (await cluster.get(namespaceRef(name), { metadataOnly: true, signal })) ? [] : [name];
    } catch (error) {
      // Credentials that are limited to a namespace can neither see nor create it.
      if (isForbidden(error)) return [];
      throw error;
    }
  });
  const unwritten = rendered
    .filter((object) => !live.has(keyOf(object)))
    .map(({ identity }) => identity.name);
  return [...unwritten, ...(await Promise.all(absent)).flat()];
}

/** Before all else, since nothing can be dry-run in a namespace that is not there. Adds them to `live`. */
export async function createNamespaces(
  run: ApplyRun,
  names: readonly string[],
  live: Map<string, JsonMap>,
): Promise<void> {
  const rendered = run.objects.filter(
    ({ identity }) => isNamespace(identity) && names.includes(identity.name),
  );
  if (rendered.length > 0) {
    for (const object of rendered) run.saw(object, undefined);
    const unfinished = await writeAll(
      run,
      rendered.map((object) => ({ key: keyOf(object), action: "created" })),
    );
    if (unfinished)
      throw new TransientError(`A Namespace cannot be created yet: it waits for ${unfinished.reason}.`);
    for (const object of rendered) live.set(keyOf(object), (await run.live(object)) ?? {});
  }

  const bare = names.filter((name) => !rendered.some(({ identity }) => identity.name === name));
  if (bare.length > 0) await run.context.checkClaim();
  await allAnswered(
    bare.map(async (name) => {
      const body = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
      try {
        await run.cluster.create(body, { ...run.writing(namespaceRef(name)), manager: "towline" });
        run.context.log.info(`Created namespace ${name}`);
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
    }),
  );
}

function namespaceRef(name: string): ObjectRef {
  return objectRef("v1", "Namespace", "", name);
}
