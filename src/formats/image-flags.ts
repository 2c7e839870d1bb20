import { parse } from "yaml";
import { z } from "zod";
import { messageOf, UsageError } from "../model/errors.ts";
import { BuildArtifact, FixedImage } from "../model/images.ts";

/** A colon before digits and a slash is a registry's port. */
const scopeSeparator = /:(?!\d+\/)/;

/** Reads `-F image[:namespace[:deployment[:container]]]=result`. An empty scope matches anything. */
export function parseFixedImage(text: string): FixedImage {
  const [scoped = "", resultImage, ...moreResults] = text.split("=");
  const [image, namespace, deployment, container, ...moreScopes] = scoped.split(scopeSeparator);
  if (!image || !resultImage || moreResults.length > 0 || moreScopes.length > 0) {
    throw new UsageError(
      `The fixed image "${text}" is not IMAGE[:NAMESPACE[:KIND/NAME[:CONTAINER]]]=RESULT, as in nginx=nginx:1.25.`,
    );
  }
  const fixed = FixedImage.safeParse({
    image,
    resultImage,
    ...(namespace && { namespace }),
    ...(deployment && { deployment }),
    ...(container && { container }),
  });
  if (!fixed.success) throw new UsageError(`The fixed image "${text}": ${firstIssue(fixed.error)}`);
  return fixed.data;
}

/** Reads kluctl's fixed-images file, or an image report. */
export function readFixedImages(bytes: Uint8Array, file: string): FixedImage[] {
  const schema = z.object({ images: z.array(FixedImage).nullable() });
  return readFile(bytes, file, schema, "images: [{image: NAME, resultImage: IMAGE}]").images ?? [];
}

/** Reads what `skaffold build --file-output` writes. */
export function readBuildArtifacts(bytes: Uint8Array, file: string): BuildArtifact[] {
  const schema = z.object({ builds: z.array(BuildArtifact).nullable() });
  return readFile(bytes, file, schema, '{"builds": [{"imageName": NAME, "tag": IMAGE}]}').builds ?? [];
}

function readFile<T>(bytes: Uint8Array, file: string, schema: z.ZodType<T>, shape: string): T {
  let content: unknown;
  try {
    content = parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}`);
  }
  const parsed = schema.safeParse(content);
  if (!parsed.success) throw new UsageError(`${file}: ${firstIssue(parsed.error)}. Expected ${shape}.`);
  return parsed.data;
}

function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [z.core.toDotPath(issue?.path ?? []), issue?.message].filter(Boolean).join(": ");
}
