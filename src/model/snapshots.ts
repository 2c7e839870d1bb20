import { z } from "zod";
import { BlobId } from "./object.ts";

/** The producer's packed copy of each local directory that the spec names, by that directory. */
export const Snapshots = z.record(z.string(), BlobId);
export type Snapshots = z.infer<typeof Snapshots>;
