import type { FileSet } from "../../../model/file-set.ts";
import { type JsonMap, mapAt } from "../../../model/json.ts";

/** The word itself, or `data.values` or `data.values.source` taken as a whole. */
const mayReadRevision = /\brevision\b|\bdata\.values(?:\.source)?(?![.\w])|@ytt:data["'] *, *\w+ *=/;

/** The part of the scope that ytt gets. What it does not get cannot make a cached render stale. */
export function dataValues(scope: JsonMap, files: FileSet): JsonMap {
  const texts = [...files].map(([file, content]) => ({ file, text: content.toString() }));
  const { revision: _, ...source } = mapAt(scope, ["source"]) ?? {};
  const given = texts.some(({ text }) => mayReadRevision.test(text)) ? scope : { ...scope, source };

  const schemas = texts.filter(
    ({ file, text }) =>
      !file.split("/").includes("_ytt_lib") && /^\ufeff?#@ *data\/values-schema\b/m.test(text),
  );
  if (schemas.length === 0) return given;
  // ytt refuses any value that a schema does not declare, so the ones that nobody asked for are held back.
  const declared = (key: string): boolean =>
    schemas.some(({ text }) => new RegExp(`^["']?${key}["']? *:`, "m").test(text));
  const unasked = ["app", "target", "cluster", "source", "owner"];
  if (Object.keys(mapAt(scope, ["values"]) ?? {}).length === 0) unasked.push("values");
  return Object.fromEntries(Object.entries(given).filter(([key]) => !unasked.includes(key) || declared(key)));
}
