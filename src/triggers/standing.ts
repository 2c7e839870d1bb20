import type { AppSpec } from "../model/spec/spec.ts";
import { type DeployRecord, type LaneRecord, laneName } from "../pipeline/lanes/record.ts";
import type { Records } from "../pipeline/lanes/records.ts";

/** A lane as it is now. */
export interface Standing {
  lane: LaneRecord;
  latest: DeployRecord | undefined;
  applied: DeployRecord | undefined;
}

export async function readStanding(records: Records, spec: AppSpec): Promise<Standing> {
  const lane = await records.lane(laneName(spec));
  const ids = new Set([lane.latest, lane.applied].filter((id) => id !== undefined));
  const found = await records.findAll([...ids]);
  const [latest, applied] = [lane.latest, lane.applied].map((id) => found.find((record) => record.id === id));
  return { lane, latest, applied };
}

export function isDeleted({ latest }: Standing): boolean {
  return latest?.terms.kind === "delete";
}

/** A new tag updates an app. It neither installs one nor brings a deleted one back. */
export function takesImages(standing: Standing): boolean {
  return standing.latest !== undefined && !isDeleted(standing);
}
