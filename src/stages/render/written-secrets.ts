import { posix } from "node:path";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { isMap, type Json, type JsonMap } from "../../model/json.ts";
import { getFiles } from "../../store/packs.ts";
import type { Fetched, Rendered } from "../outputs.ts";
import { secretValues } from "../secret-values.ts";
import type { Services, Stage } from "../stage.ts";

const mentionsSecret = /kind["']?\s*:\s*["']?Secret\b|secretGenerator/i;

/** A tag or an action is no secret, and an error must be able to name it. */
const computed = /\$\(.*\)\$|\{\{.*\}\}/s;

/** A render that fails has no objects, so the Secrets in its files are what its error is masked with. */
export function withWrittenSecrets(
  { blobs }: Services,
  render: Stage<Fetched, Rendered>,
): Stage<Fetched, Rendered> {
  return async (fetched, context, checkpoint) => {
    try {
      return await render(fetched, context, checkpoint);
    } catch (error) {
      for (const { files, recipe } of error instanceof PermanentError ? fetched.installs : []) {
        const hasTemplates = recipe.kind === "helm" || recipe.kind === "template";
        for (const value of secretsInFiles(await getFiles(blobs, files)))
          if (!(hasTemplates && computed.test(value))) context.secrets.add(value);
      }
      throw error;
    }
  };
}

/** The values that the Secrets and Kustomize's secret generators in `files` hold. */
export function secretsInFiles(files: FileSet): string[] {
  return [...files].flatMap(([file, content]) => {
    const read = (path: string): string => files.get(posix.join(posix.dirname(file), path))?.toString() ?? "";
    return search(content.toString(), read);
  });
}

function search(value: Json, read: (path: string) => string): string[] {
  // Text may be a whole file, or a patch or generator written inline.
  if (typeof value === "string") return documentsIn(value).flatMap((document) => search(document, read));
  if (Array.isArray(value)) return value.flatMap((item) => search(item, read));
  if (!isMap(value)) return [];
  const generators =
    value.kind === "SecretGenerator" ? [value] : field(value, "secretgenerator").filter(isMap);
  return [
    ...(value.kind === "Secret" ? secretValues(value) : []),
    ...generators.flatMap((generator) => heldByGenerator(generator, read)),
    ...search(Object.values(value), read),
  ];
}

function documentsIn(text: string): Json[] {
  if (!mentionsSecret.test(text)) return [];
  try {
    return readYaml(Buffer.from(text), "").flatMap(({ value }) => (typeof value === "object" ? [value] : []));
  } catch {
    // No renderer gets values out of it either, and their quotations of the text are cut from messages.
    return [];
  }
}

function heldByGenerator(generator: JsonMap, read: (path: string) => string): string[] {
  const texts = (key: string): string[] => field(generator, key).filter((item) => typeof item === "string");
  const afterKey = (pair: string): string => pair.slice(pair.indexOf("=") + 1);
  const lines = [...texts("envs"), ...texts("env")].flatMap((path) => read(path).split("\n"));
  const values = [...texts("literals"), ...lines].map((pair) =>
    afterKey(pair).replace(/^(["'])(.*)\1$/s, "$2"),
  );
  return [...values, ...texts("files").map(afterKey).map(read)];
}

/** Kustomize ignores the case of its keys. */
function field(map: JsonMap, lowerCaseKey: string): Json[] {
  return Object.entries(map).flatMap(([key, value]) => (key.toLowerCase() === lowerCaseKey ? value : []));
}
