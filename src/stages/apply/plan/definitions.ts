import { unlessUnavailable } from "../../../kube/errors.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import { isCrd } from "../object-kinds.ts";
import { keyOf } from "./plan.ts";

// A CRD may be a megabyte, so discovery is asked instead: it lists a CRD's kinds once that is established.

/** After this long a new CRD is read after all, since only its status says what is wrong. */
const unreadMs = 3000;

/** The keys of the CRDs among `objects` that the cluster serves. */
export async function establishedCrds(
  { cluster, signal }: ApplyRun,
  objects: readonly KubeObject[],
): Promise<Set<string>> {
  const served = objects
    .filter(({ identity }) => isCrd(identity))
    .map(async (crd) => {
      const [kind] = crd.defines ?? [];
      // While a CRD comes or goes, discovery may list its group as not answering.
      const resource =
        kind && (await cluster.preferredResource(kind.group, kind.kind, signal).catch(unlessUnavailable));
      // Under another plural, the kind belongs to another CRD.
      return resource && `${resource.plural}.${resource.group}` === crd.identity.name ? [keyOf(crd)] : [];
    });
  return new Set((await Promise.all(served)).flat());
}

/** Whether each CRD that this deploy has created is established, by key. One that has to be read is left out. */
export async function checkNewCrds(
  run: ApplyRun,
  objects: readonly KubeObject[],
): Promise<Map<string, boolean>> {
  const created = objects.filter(
    (object) =>
      isCrd(object.identity) && object.defines?.length && run.outcomes.actionOn(object) === "created",
  );
  if (created.length === 0) return new Map();
  // What this process remembers may be of an earlier CRD of the same name.
  await run.cluster.facts(run.signal);
  const established = await establishedCrds(run, created);
  const now = run.context.now();
  const isEarly = now - (run.plan?.waitingSince ?? now) < unreadMs;
  const known = created.map(keyOf).filter((key) => isEarly || established.has(key));
  return new Map(known.map((key) => [key, established.has(key)]));
}
