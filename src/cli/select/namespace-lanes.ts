import { inventoryLane } from "../../inventory/format.ts";
import type { LaneStatus } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { kinds } from "../../model/kinds.ts";
import { matchesAny } from "../../model/pattern.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { PlaceFlags } from "../flags/flags.ts";
import type { Session } from "../session/session.ts";
import { knownLanes } from "./known-lanes.ts";

// As in Helm, an app that the command line describes is another app in each namespace. Each has a lane of its
// own: the first under the target's name, and the others as `TARGET@NAMESPACE`.

/** The spec for the lane that its namespace has, or is to have. With `move`, that of the namespace which it leaves. */
export async function inLaneOfNamespace(
  session: Session,
  spec: AppSpec,
  { move, target: named }: PlaceFlags & { move?: boolean | undefined },
  reserved: readonly string[] = [],
): Promise<AppSpec> {
  const lanes = (await knownLanes(session, spec.app)) ?? [];
  const copies = lanes.filter(({ target, home }) => home && isAt(target, spec.target));
  const own = await findOwn(session, spec, copies);
  const former = move && !(own && isInstalled(own)) ? formerLane(spec, copies, named) : undefined;
  const taken = new Set([...reserved, ...copies.map(({ target }) => target)]);
  const target = (former ?? own)?.target ?? (await freeName(session, spec, taken));
  // A lane's name is only this Redis's choice, so the cluster must not depend on it.
  return { ...spec, target, copyOf: { target: inventoryLane(spec).target } };
}

/** Whether `lane` is the target `target` or one of its copies. */
export function isAt(lane: string, target: string): boolean {
  return lane === target || lane.startsWith(`${target}@`);
}

async function findOwn(
  session: Session,
  spec: AppSpec,
  lanes: LaneStatus[],
): Promise<LaneStatus | undefined> {
  const copies = lanes.filter(({ latest }) => latest?.cluster === spec.cluster);
  if (copies.length === 0) return undefined;
  const namespace = spec.namespace ?? (await defaultNamespace(session, spec));
  return copies.find(({ home }) => (namespace ? home?.namespace === namespace : !home?.named));
}

function formerLane(
  spec: AppSpec,
  copies: LaneStatus[],
  named: string[] | undefined,
): LaneStatus | undefined {
  const installed = copies.filter((lane) => lane.latest?.cluster === spec.cluster && isInstalled(lane));
  const candidates = installed.filter(
    ({ target }) => installed.length < 2 || matchesAny(named ?? [], target),
  );
  if (candidates.length === 1 || installed.length === 0) return candidates[0];
  const choices = installed.map(({ target, home }) => `${target} (namespace ${home?.namespace})`);
  throw new UsageError(`${spec.app} is at ${choices.join(", ")}. Choose the one to move with --target.`);
}

function isInstalled({ latest }: LaneStatus): boolean {
  return !(latest?.state === "succeeded" && kinds[latest.kind].purpose === "removal");
}

async function freeName(session: Session, spec: AppSpec, taken: ReadonlySet<string>): Promise<string> {
  if (!taken.has(spec.target)) return spec.target;
  const name = `${spec.target}@${spec.namespace ?? (await defaultNamespace(session, spec)) ?? "default"}`;
  // A lane keeps its name when it moves.
  for (let number = 1; ; number++) {
    const numbered = number === 1 ? name : `${name}.${number}`;
    if (!taken.has(numbered)) return numbered;
  }
}

/** Absent where only a worker can tell. */
async function defaultNamespace(session: Session, { cluster }: AppSpec): Promise<string | undefined> {
  const settings = session.config.clusters.get(cluster);
  if (!session.embedded || !settings || settings.secret) return undefined;
  return (await import("../../kube/auth/kubeconfig.ts")).contextNamespace(settings);
}
