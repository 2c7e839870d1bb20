import type { LaneStatus } from "../../model/deploy.ts";
import { NotFoundError } from "../../model/errors.ts";
import type { Session } from "../session/session.ts";

/** Lanes that are in the config or have history. Absent for an app that is in neither. */
export async function knownLanes(
  session: Session,
  app: string | undefined,
): Promise<LaneStatus[] | undefined> {
  return orAbsent((await session.client()).lanes(app));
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
