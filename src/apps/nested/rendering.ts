import { z } from "zod";
import { Values } from "../../model/values.ts";

/** What discovery remembers of an app's objects. It is a stored format: a new key is optional or has a default. */
export const Rendering = z.object({
  /** A digest of what in the spec decides them. */
  key: z.string(),
  at: z.number(),
  /** The directories that it read in the provider's own repository, and their digest then. */
  directories: z.array(z.string()),
  digest: z.string(),
  /** It read what can change while that repository does not. */
  isVolatile: z.boolean(),
  /** Flux's and Argo CD's resources, with the ConfigMaps and Secrets that are their settings. */
  resources: z.array(
    z.object({
      body: Values,
      file: z.string(),
      line: z.number().optional(),
      namespace: z.string().optional(),
    }),
  ),
  /** The resources that its limits do not allow. */
  refused: z
    .array(z.object({ file: z.string(), line: z.number().optional(), message: z.string() }))
    .default([]),
  /** The files of its sources that it read. */
  files: z.array(z.string()).default([]),
  /** Those of its containers. */
  images: z.array(z.string()).default([]),
  /** How many other objects it has. */
  objects: z.number(),
  /** The identity keys of the ConfigMaps and Secrets among those, with the bodies that have been asked for. */
  settings: z.record(z.string(), Values.nullable()),
  secrets: z.array(z.string()),
});
export type Rendering = z.infer<typeof Rendering>;
