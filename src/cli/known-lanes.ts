import type { LaneStatus } from "../model/deploy.ts";
import { NotFoundError } from "../model/errors.ts";
import type { Session } from "./session.ts";

/** Lanes that are in the config or have history; none for an unknown app. */
export async function knownLanes(session: Session, app: string | undefined): Promise<LaneStatus[]> {
  const lanes = await orAbsent((await session.client()).lanes(app));
  const deployed = new Set(lanes?.filter(({ latest }) => latest).map((lane) => lane.app));
  // The config's stand-in for "the current context" says nothing once the app has run in a real one.
  const isStandIn = ({ app, latest }: LaneStatus): boolean =>
    !latest && deployed.has(app) && session.config.apps.get(app)?.[0]?.implicitTarget === true;
  return (lanes ?? []).filter((lane) => !isStandIn(lane));
}

/** Narrows lanes to `--target`, and refuses a name that none of them has. */
export function atTargets(lanes: LaneStatus[], targets: readonly string[] | undefined): LaneStatus[] {
  const known = new Set(lanes.map(({ target }) => target));
  const unknown = targets?.find((target) => !known.has(target));
  if (unknown !== undefined) {
    throw new NotFoundError(`Unknown target "${unknown}". There are: ${[...known].join(", ") || "none"}.`);
  }
  return lanes.filter(({ target }) => targets?.includes(target) ?? true);
}

export function orAbsent<T>(lookup: Promise<T>): Promise<T | undefined> {
  return lookup.catch((error: unknown) => {
    if (error instanceof NotFoundError) return undefined;
    throw error;
  });
}
