import { z } from "zod";
import { ServedKind } from "./object.ts";

export const KubeVersion = z
  .string()
  .regex(/^v?\d+\.\d+(?:\.\d+)?(?:[-+][\w.+-]+)?$/, "must be a version, such as 1.31.2.");

/** What a render may know of its cluster. */
export const ClusterFacts = z.object({
  /** As the API server gives it: `v1.34.3`. */
  version: z.string(),
  kinds: z.array(ServedKind),
});
export type ClusterFacts = z.infer<typeof ClusterFacts>;
