import type { AppSpec } from "../model/spec/spec.ts";
import type { Backend } from "../pipeline/backend.ts";
import { type Lane, laneName } from "../pipeline/lanes/lane.ts";
import type { DeployRecord } from "../pipeline/lanes/record.ts";
import { isDeleted, lastAttempt } from "../pipeline/lanes/releases.ts";

/** A lane, with the whole records of the two deploys that a poll is compared with. */
export interface Baseline {
  lane: Lane;
  tried: DeployRecord | undefined;
  applied: DeployRecord | undefined;
}

export async function readBaseline({ lanes, records }: Backend, spec: AppSpec): Promise<Baseline> {
  const lane = await lanes.read(laneName(spec));
  const ids = [lastAttempt(lane)?.id, lane.applied];
  const found = await records.findAll([...new Set(ids)].filter((id) => id !== undefined));
  const [tried, applied] = ids.map((id) => found.find((record) => record.id === id));
  return { lane, tried, applied };
}

/** A new tag updates an app. It neither installs one nor brings a deleted one back. */
export function takesImages(lane: Lane): boolean {
  return lastAttempt(lane) !== undefined && !isDeleted(lane);
}
