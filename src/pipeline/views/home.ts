import { z } from "zod";
import type { LaneStatus } from "../../model/deploy.ts";
import { MissingBlobError, PermanentError } from "../../model/errors.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../backend.ts";
import { unfinishedIn } from "../lanes/lane.ts";
import { lastWriter } from "../lanes/releases.ts";

/** What the outputs of fetch and of resolve both have. */
const Placed = z.object({ namespace: z.string() });

/** The namespace where a lane last wrote, or is first about to. A lane that has only failed sooner is at home nowhere. */
export async function findHome(
  { lanes, records, store }: Backend,
  name: string,
): Promise<LaneStatus["home"]> {
  const lane = await lanes.read(name);
  const head = lastWriter(lane) ?? unfinishedIn(lane).at(-1);
  if (!head) return undefined;
  try {
    const [spec, record] = await Promise.all([
      store.blobs.getJson(head.spec, AppSpec),
      records.findWithoutObjects(head.id),
    ]);
    const output = record?.fetch ?? record?.resolve;
    const { namespace } = output ? await store.blobs.getJson(output, Placed) : spec;
    return namespace === undefined ? undefined : { namespace, named: spec.namespace !== undefined };
  } catch (error) {
    // Lost, or sealed with a key that this process lacks.
    if (error instanceof MissingBlobError || error instanceof PermanentError) return undefined;
    throw error;
  }
}
