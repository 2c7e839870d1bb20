import { z } from "zod";
import type { Suspension } from "./suspension.ts";

/** The deploy that last began to write to an app, as its inventory names it. */
export const Writer = z.looseObject({
  /** Rises with each writer. */
  number: z.number(),
  deploy: z.string(),
  /** The same for all deploys of a lane in one Redis and its replicas, whose `requestedAt` can thus be compared. */
  lineage: z.string().optional(),
  requestedAt: z.number(),
  /** The last writer of each of the other lineages that have written of late, newest first. */
  predecessors: z
    .array(z.object({ deploy: z.string(), lineage: z.string(), requestedAt: z.number() }))
    .optional(),
  revision: z.string().optional(),
  /** A digest of its objects, without Secrets. */
  content: z.string().optional(),
  /** The hooks that have succeeded, and that it has deleted for that. Nothing else in the cluster shows that they ran. */
  discardedHooks: z.array(z.string()).optional(),
  /** It has done all its work. One that failed or was cancelled never has. */
  finished: z.boolean(),
});
export type Writer = z.infer<typeof Writer>;

/**
 * What a deploy notes of the writer, or empty for none. The id is not enough: a replica that fell behind may run a
 * deploy again, at a newer revision.
 */
export function writerMark(writer: Writer | undefined): string {
  return writer ? `${writer.deploy} ${writer.number}` : "";
}

/** What an inventory says of its lane. It outranks what Redis says. */
export interface LaneFacts {
  writer: Writer | undefined;
  /** The writer has deleted the app. */
  deleted: boolean;
  /** The deploy that failed and was rolled back, if it had the same objects as the one that has read this. */
  rejectedWith: string | undefined;
  suspension: Suspension | undefined;
}
