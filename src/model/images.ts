import { z } from "zod";

/** kluctl's fixed image. Other keys are dropped, so that an image report serves as a list of these. */
export const FixedImage = z.object({
  image: z.string().min(1),
  resultImage: z.string().min(1),
  namespace: z.string().optional(),
  /** `Kind/name`. */
  deployment: z.string().optional(),
  container: z.string().optional(),
});
export type FixedImage = z.infer<typeof FixedImage>;

/** An entry of Skaffold's `--build-artifacts` file. `tag` is a whole image reference. */
export const BuildArtifact = z.object({ imageName: z.string().min(1), tag: z.string().min(1) });
export type BuildArtifact = z.infer<typeof BuildArtifact>;

/** One occurrence of an image in the final objects, and why it was chosen. */
export const SeenImage = FixedImage.extend({
  reason: z.enum(["source", "fixed", "artifact", "promoted", "kept", "config", "deployed", "registry"]),
  deployedImage: z.string().optional(),
  registryImage: z.string().optional(),
  object: z.object({
    group: z.string(),
    version: z.string(),
    kind: z.string(),
    name: z.string(),
    namespace: z.string(),
  }),
  versionFilter: z.string().optional(),
  deployTags: z.array(z.string()),
  deploymentDir: z.string(),
});
export type SeenImage = z.infer<typeof SeenImage>;

/** An image that a request asked for, which stays with the lane until it lapses. */
export const ImageOverride = FixedImage.extend({
  /** What the source said when the override was made. The override lapses when that changes. */
  sourceImage: z.string(),
});
export type ImageOverride = z.infer<typeof ImageOverride>;
