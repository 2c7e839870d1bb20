import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parseAllDocuments } from "yaml";
import { z } from "zod";
import { isMap, type Json, type JsonMap, parseJson } from "../../model/json.ts";
import { isManifestFile } from "../manifests/files.ts";
import { readYaml } from "../yaml/yaml.ts";
import type { Csv } from "./csv.ts";
import { type DocumentOrigin, list, name, Problems, text, verbatim } from "./problems.ts";
import { parseRange, rangeRule } from "./version-range.ts";

const prefix = "operators.operatorframework.io.bundle.";

/** A property or a dependency. */
export type Entry = { type: string; value: Json };
const Entry = z.object({ type: name, value: z.custom<Json>((value) => value !== undefined, "is missing.") });

/** Other types, such as olm.constraint, are kept as they are. */
const dependencyValues: ReadonlyMap<string, z.ZodType<JsonMap>> = new Map([
  [
    "olm.package",
    verbatim({ packageName: name, version: z.string().refine(parseRange, `must be ${rangeRule}.`) }),
  ],
  ["olm.gvk", verbatim({ group: text, version: name, kind: name })],
  ["olm.label", verbatim({ label: name })],
]);

export interface Metadata {
  annotations: Record<string, string>;
  package: string;
  channels: string[];
  defaultChannel: string;
  dependencies: Entry[];
  properties: Entry[];
}

interface Document {
  value: JsonMap;
  place: DocumentOrigin;
  content: Buffer;
}

/** The files of `directory`, each recognised by what it holds and not by its name. */
export function readMetadata(directory: string, files: [string, Buffer][], problems: Problems): Metadata {
  const documents = files.flatMap(([file, content]) => {
    // A README is no YAML, and need not be.
    const read = (isManifestFile(file) ? problems : new Problems()).attempt(() => readYaml(content, file));
    return (read ?? []).flatMap(({ value, line }) =>
      isMap(value) ? { value, content, place: { file, line } } : [],
    );
  });
  const holding = (key: string): Document[] => documents.filter(({ value }) => key in value);

  const [annotated, ...others] = holding("annotations");
  if (!annotated) {
    problems.report(
      { file: directory },
      "no annotations were read. A bundle needs them, in annotations.yaml.",
    );
  }
  for (const { place } of others) {
    problems.report(place, `the annotations are in ${annotated?.place.file} already. Keep one set.`);
  }
  const annotations = annotated ? readAnnotations(annotated, problems) : {};
  const annotation = (key: string): string => annotations[prefix + key]?.trim() ?? "";
  if (annotated && !annotation("package.v1")) {
    problems.report(annotated.place, `the annotation ${prefix}package.v1 is missing. It names the package.`);
  }
  const channels = annotation("channels.v1").split(",");
  return {
    annotations,
    package: annotation("package.v1"),
    channels: [...new Set(channels.map((channel) => channel.trim()))].filter(Boolean),
    defaultChannel: annotation("channel.default.v1"),
    dependencies: holding("dependencies").flatMap((document) => readDependencies(document, problems)),
    properties: holding("properties").flatMap(
      ({ value, place }) => problems.parse(list(Entry), value.properties, place, ["properties"]) ?? [],
    ),
  };
}

/** Published bundles leave channels such as 4.10 unquoted, so what looks like a number is taken as typed. */
function readAnnotations({ value, place, content }: Document, problems: Problems): Record<string, string> {
  const typed = parseAllDocuments(legacyHookDecode(content, "utf-8"), { schema: "failsafe" });
  const asTyped = (key: string): string | undefined =>
    typed.map((document) => document.getIn(["annotations", key])).find((found) => typeof found === "string");
  const written = problems.parse(verbatim(), value.annotations ?? {}, place, ["annotations"]) ?? {};
  const entries = Object.entries(written).map(([key, found]): [string, string] => {
    const scalar = typeof found === "string" || typeof found === "object" ? found : (asTyped(key) ?? found);
    return [key, problems.parse(text, scalar, place, ["annotations", key]) ?? ""];
  });
  return Object.fromEntries(entries);
}

function readDependencies({ value, place }: Document, problems: Problems): Entry[] {
  const entries = problems.parse(list(Entry), value.dependencies, place, ["dependencies"]) ?? [];
  for (const [index, entry] of entries.entries()) {
    const schema = dependencyValues.get(entry.type);
    if (schema) problems.parse(schema, entry.value, place, ["dependencies", index, "value"]);
  }
  return entries;
}

export function readCsvProperties({ annotations, place }: Csv, problems: Problems): Entry[] {
  const path = ["metadata", "annotations", "olm.properties"];
  let value: Json;
  try {
    value = parseJson(annotations["olm.properties"] || "[]");
  } catch {
    problems.report(place, `${path.join(".")} must be a list in JSON.`);
    return [];
  }
  return problems.parse(list(Entry), value, place, path) ?? [];
}
