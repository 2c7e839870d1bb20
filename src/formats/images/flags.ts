import { z } from "zod";
import { PermanentError, UsageError } from "../../model/errors.ts";
import { BuildArtifact, type FixedImage, RequestedImage } from "../../model/images.ts";
import { readYaml, type YamlDocument } from "../yaml/yaml.ts";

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
  return {
    image,
    resultImage,
    ...(namespace && { namespace }),
    ...(deployment && { deployment }),
    ...(container && { container }),
  };
}

/** Reads kluctl's fixed-images file, or an image report. */
export function readFixedImages(bytes: Uint8Array, file: string): FixedImage[] {
  const schema = z.object({ images: z.array(RequestedImage).nullable() });
  return readFile(bytes, file, schema, "images: [{image: NAME, resultImage: IMAGE}]").flatMap(
    ({ images }) => images ?? [],
  );
}

/** Reads what `skaffold build --file-output` writes. */
export function readBuildArtifacts(bytes: Uint8Array, file: string): BuildArtifact[] {
  const schema = z.object({ builds: z.array(BuildArtifact).nullable() });
  return readFile(bytes, file, schema, '{"builds": [{"imageName": NAME, "tag": IMAGE}]}').flatMap(
    ({ builds }) => builds ?? [],
  );
}

function readFile<T>(bytes: Uint8Array, file: string, schema: z.ZodType<T>, shape: string): T[] {
  const documents = readDocuments(bytes, file);
  if (documents.length === 0) throw new UsageError(`${file} is empty. Expected ${shape}.`);
  return documents.map(({ value }) => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    const parts = [file, z.core.toDotPath(issue?.path ?? []), issue?.message];
    throw new UsageError(`${parts.filter(Boolean).join(": ")}. Expected ${shape}.`);
  });
}

function readDocuments(bytes: Uint8Array, file: string): YamlDocument[] {
  try {
    return readYaml(bytes, file);
  } catch (error) {
    throw error instanceof PermanentError ? new UsageError(error.message) : error;
  }
}
