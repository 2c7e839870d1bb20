import { posix } from "node:path";
import { readYaml } from "../../../formats/yaml/yaml.ts";
import type { FileSet } from "../../../model/file-set.ts";
import { isMap, type Json, type JsonMap, mapAt } from "../../../model/json.ts";

const mentionsSecret = /kind["']?\s*:\s*["']?Secret\b|secretGenerator/i;

/** The values that a build's Secrets and secret generators hold, since Kustomize repeats values in errors. */
export function secretValues(files: FileSet): string[] {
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
    ...(value.kind === "Secret" ? heldBySecret(value) : []),
    ...generators.flatMap((generator) => heldByGenerator(generator, read)),
    ...search(Object.values(value), read),
  ];
}

function documentsIn(text: string): Json[] {
  if (!mentionsSecret.test(text)) return [];
  try {
    return readYaml(Buffer.from(text), "").flatMap(({ value }) => (typeof value === "object" ? [value] : []));
  } catch {
    // Kustomize gets no values out of it either, and its quotations of the text are cut from the message.
    return [];
  }
}

function heldBySecret(secret: JsonMap): string[] {
  const values = (key: string): string[] => Object.values(mapAt(secret, [key]) ?? {}).map(String);
  const decoded = values("data").map((text) => Buffer.from(text, "base64").toString());
  return [...values("stringData"), ...values("data"), ...decoded];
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
