import { z } from "zod";
import { isDigest, parseImageReference } from "./image-reference.ts";

/** kluctl's fixed image. */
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

const reportKeys = Object.keys(SeenImage.shape).map((key) => [key, z.unknown().optional()] as const);

/**
 * A fixed image as a user gives it. The report's keys are dropped, so that a report serves as a list of these.
 * Any other is refused: a mistyped scope would replace the image everywhere.
 */
export const RequestedImage: z.ZodType<FixedImage, FixedImage> = z
  .strictObject({ ...Object.fromEntries(reportKeys), ...FixedImage.shape })
  .overwrite((entry) => FixedImage.safeParse(entry).data ?? entry);

/** A version, a commit or `latest`. Docker would look for a repository of that name. */
const loneTag = /^(?:v?\d+(?:[.-][\w.-]*)?|(?:sha-)?[0-9a-f]{7,40}|latest)$/;

/** Why `resultImage` cannot replace `image`. The API server takes any text as an image, and only the pods would fail. */
export function faultOfResult({ image, resultImage }: FixedImage): string | undefined {
  // An image report lists text such as `$IMAGE` as its own result.
  if (resultImage === image) return undefined;
  if (isDigest(resultImage)) return `is only a digest. Write ${image}@${resultImage}`;
  if (loneTag.test(resultImage)) return `is only a tag. Write ${image}:${resultImage}`;
  return parseImageReference(resultImage) ? undefined : "is not an image reference";
}

/** Where a fixed image applies, such as `nginx (namespace shop, container app)`. */
export function describeScoped({ image, namespace, deployment, container }: FixedImage): string {
  const scopes = [namespace && `namespace ${namespace}`, deployment, container && `container ${container}`];
  const scope = scopes.filter(Boolean).join(", ");
  return scope ? `${image} (${scope})` : image;
}

/** An image that a request asked for, which stays with the lane until it lapses. */
export const ImageOverride = FixedImage.extend({
  /** What the source said when the override was made. The override lapses when that changes. */
  sourceImage: z.string(),
});
export type ImageOverride = z.infer<typeof ImageOverride>;
