import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { isNode, LineCounter, parseAllDocuments } from "yaml";
import { PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonPath, mapsAt, stringAt } from "../../model/json.ts";
import { readYaml, writeYaml } from "../yaml/yaml.ts";
import { foldCase, type InflatedChart, readInflatedChart } from "./charts.ts";
import { isHttpUrl } from "./remote.ts";

export const kustomizationNames: readonly string[] = [
  "kustomization.yaml",
  "kustomization.yml",
  "Kustomization",
];

/** What a reference may name. */
export type ReferenceRole =
  | "file"
  /** A generator's file, whose name becomes its key unless one is given. */
  | "keyed"
  /** A file of objects, or a directory with a kustomization. */
  | "resource"
  | "component"
  /** As `resource`, but the objects configure plugins, and may name files in turn. */
  | "plugin"
  /** One of the older ways to name a chart, which can also name a program. */
  | "chart";

export interface Reference {
  role: ReferenceRole;
  /** The path or URL, without a generator's `key=`. */
  target: string;
  /** The document's index, then the way to the field. */
  at: JsonPath;
  /** Makes `Referrer.bytes` name `path` instead. */
  redirect(path: string): void;
}

/** A file that names other files. */
export interface ReferringFile {
  references: Reference[];
  /** The top-level keys of its first document, in lower case. */
  keys: string[];
  /** The file as it was, unless a reference was redirected. */
  bytes(): Buffer;
}

/** By the path to the field, where `*` is each item of a list. A `patch` is a file or the patch itself. */
type Fields = Record<string, ReferenceRole | "patch">;

const kustomizationFields: Fields = {
  "resources.*": "resource",
  "bases.*": "resource",
  "components.*": "component",
  "crds.*": "file",
  "configurations.*": "file",
  "openapi.path": "file",
  "patches.*.path": "file",
  "patchesjson6902.*.path": "file",
  "patchesstrategicmerge.*": "patch",
  "replacements.*.path": "file",
  "configmapgenerator.*.files.*": "keyed",
  "configmapgenerator.*.envs.*": "file",
  "configmapgenerator.*.env": "file",
  "secretgenerator.*.files.*": "keyed",
  "secretgenerator.*.envs.*": "file",
  "secretgenerator.*.env": "file",
  "generators.*": "plugin",
  "transformers.*": "plugin",
  "validators.*": "plugin",
  "helmcharts.*.valuesfile": "file",
  "helmcharts.*.additionalvaluesfiles.*": "file",
  "helmchartinflationgenerator.*": "chart",
};

/** Of all builtin plugins together: none of them gives another meaning to one of these keys. */
const pluginFields: Fields = {
  path: "file",
  "paths.*": "patch",
  "files.*": "keyed",
  "envs.*": "file",
  env: "file",
  "replacements.*.path": "file",
  targetfilepath: "file",
};

export interface Kustomization extends ReferringFile {
  /** The items of `helmCharts`. Text says what is wrong with one. */
  charts: { chart: InflatedChart | string; at: JsonPath }[];
}

export function readKustomization(bytes: Buffer, file: string): Kustomization {
  let charts: Kustomization["charts"] = [];
  const referrer = readReferrer(bytes, file, ([root = null], changed) => {
    const items = slotsAt({ value: root, at: [0], write: () => {} }, ["helmcharts", "*"]);
    charts = items.map(({ value, at }) => ({ chart: readInflatedChart(value, root), at }));
    return fieldReferences(root, kustomizationFields, [0], changed);
  });
  return { ...referrer, charts };
}

/** Reads a file listed under `generators`, `transformers` or `validators`. */
export function readPluginConfigs(bytes: Buffer, file: string): ReferringFile {
  return readReferrer(bytes, file, (documents, changed) =>
    documents.flatMap((document, index) => pluginReferences(document, [index], changed)),
  );
}

/** The line of a reference, for a message. Within an alias or inline text, it is the line of that. */
export function lineOf(bytes: Buffer, { at }: Pick<Reference, "at">): number {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(bytes.toString(), { lineCounter });
  const document = documents.filter((candidate) => candidate.contents?.toJSON() != null)[Number(at[0])];
  const nodes = at.map((_, index) => document?.getIn(at.slice(1, index + 1), true));
  return lineCounter.linePos(nodes.findLast(isNode)?.range?.[0] ?? 0).line;
}

/** Kustomize ends a line at these, and would find fields after them that were never checked. */
const separators = /[\u2028\u2029]/;

function readReferrer(
  bytes: Buffer,
  file: string,
  find: (documents: Json[], changed: () => void) => Reference[],
): ReferringFile {
  const [before, ...after] = bytes.toString().split(separators);
  if (after.length > 0) {
    throw new PermanentError(
      `${file}:${before?.split("\n").length} holds a Unicode line or paragraph separator. Remove it, or escape it.`,
    );
  }
  const documents = readYaml(bytes, file).map(({ value }) => value);
  // That check cannot see into UTF-16, so such a file is passed on as it was understood.
  let untouched = isUtf8(bytes);
  return {
    references: find(documents, () => {
      untouched = false;
    }),
    keys: isMap(documents[0]) ? Object.keys(documents[0]).map(foldCase) : [],
    bytes: () => (untouched ? bytes : Buffer.from(writeDocuments(documents))),
  };
}

function pluginReferences(config: Json, at: JsonPath, changed: () => void): Reference[] {
  if (stringAt(config, ["kind"]) === "HelmChartInflationGenerator") {
    return fieldReferences(config, { kind: "chart" }, at, changed);
  }
  const items = Array.isArray(config) ? config : mapsAt(config, ["items"]);
  return [
    ...fieldReferences(config, pluginFields, at, changed),
    ...items.flatMap((item, index) => pluginReferences(item, [...at, "items", index], changed)),
  ];
}

function fieldReferences(root: Json, fields: Fields, at: JsonPath, changed: () => void): Reference[] {
  return Object.entries(fields).flatMap(([path, role]) =>
    slotsAt({ value: root, at, write: () => {} }, path.split(".")).flatMap((slot) =>
      slotReferences(slot, role, (text) => {
        slot.write(text);
        changed();
      }),
    ),
  );
}

function slotReferences(
  { value, at }: Slot,
  role: ReferenceRole | "patch",
  write: (text: string) => void,
): Reference[] {
  if (role === "chart") return [{ role, target: "", at, redirect: write }];
  if (value === null || value === "" || typeof value === "object") return [];
  const text = String(value);
  const inline = role === "patch" || role === "plugin" ? inlineDocuments(text) : undefined;
  if (inline && role === "plugin") {
    const rewrite = (): void => write(writeDocuments(inline));
    // An escape in the file can put one here, where the check of its bytes does not see it.
    if (separators.test(text)) rewrite();
    return inline.flatMap((config) => pluginReferences(config, at, rewrite));
  }
  if (inline) return [];
  if (role !== "keyed")
    return [{ role: role === "patch" ? "file" : role, target: text, at, redirect: write }];
  const target = text.slice(text.indexOf("=") + 1);
  const key = text.includes("=") ? text.slice(0, text.indexOf("=")) : text.slice(text.lastIndexOf("/") + 1);
  return [{ role, target, at, redirect: (path) => write(`${key}=${path}`) }];
}

export function looksLikeYaml(text: string): boolean {
  return /[\n\r\x85\u2028\u2029]|:[ \t]|^\s*[{[]/.test(text);
}

/** The objects in a list item that holds YAML text instead of a path. */
function inlineDocuments(text: string): Json[] | undefined {
  // Kustomize takes for a path whatever it cannot read as objects, so text that would lead away as a path is one.
  if (!looksLikeYaml(text) || /^(?:\.\.)?\//.test(posix.normalize(text)) || isHttpUrl(text)) return undefined;
  try {
    const documents = readYaml(Buffer.from(text), "").map(({ value }) => value);
    return documents.every((document) => typeof document === "object") ? documents : undefined;
  } catch (error) {
    if (error instanceof PermanentError) return undefined;
    throw error;
  }
}

interface Slot {
  value: Json;
  at: JsonPath;
  write(text: string): void;
}

function slotsAt(slot: Slot, [step, ...rest]: string[]): Slot[] {
  const { value: parent, at } = slot;
  if (step === undefined) return [slot];
  let children: [string | number, Json][] = [];
  if (step === "*" && Array.isArray(parent)) children = [...parent.entries()];
  else if (isMap(parent)) children = Object.entries(parent).filter(([key]) => foldCase(key) === step);
  return children.flatMap(([key, value]) =>
    slotsAt({ value, at: [...at, key], write: (text) => Object.assign(parent ?? {}, { [key]: text }) }, rest),
  );
}

function writeDocuments(documents: Json[]): string {
  return documents.map(writeYaml).join("---\n");
}
