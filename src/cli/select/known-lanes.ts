import type { LaneStatus } from "../../model/deploy.ts";
import { NotFoundError } from "../../model/errors.ts";
import { matchesAny } from "../../model/pattern.ts";
import type { Session } from "../session/session.ts";
import { hasTarget } from "./selection.ts";

/** Lanes that are in the config or have history. Absent for an app that is in neither. */
export async function knownLanes(
  session: Session,
  app: string | undefined,
): Promise<LaneStatus[] | undefined> {
  return orAbsent((await session.client()).lanes(app));
}

/** Narrows lanes to `--target`, and refuses a pattern that none of them has. */
export function atTargets(lanes: LaneStatus[], targets: readonly string[] | undefined): LaneStatus[] {
  const known = new Set(lanes.map(({ target }) => target));
  const unknown = targets?.find((pattern) => !hasTarget(lanes, pattern));
  if (unknown !== undefined) {
    throw new NotFoundError(`Unknown target "${unknown}". There are: ${[...known].join(", ") || "none"}.`);
  }
  return lanes.filter(({ target }) => matchesAny(targets ?? ["*"], target));
}

export function orAbsent<T>(lookup: Promise<T>): Promise<T | undefined> {
  return lookup.catch((error: unknown) => {
    if (error instanceof NotFoundError) return undefined;
    throw error;
  });
}
