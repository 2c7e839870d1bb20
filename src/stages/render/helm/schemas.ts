import { posix } from "node:path";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import { isMap, type Json, parseJson } from "../../../model/json.ts";

/** The dialects that Helm knows without loading them. */
const dialect = /^https?:\/\/json-schema\.org\/(?:draft-0[467]\/|draft\/(?:2019-09|2020-12)\/)?schema#?$/;

/** Helm would load whatever a schema refers to, from the network or from the worker's disk. */
export function withoutRemoteSchemas(files: FileSet, warn: (message: string) => void): FileSet {
  const kept = [...files].filter(([path, content]) => {
    // Fetch has unpacked every subchart. One that something else has packed could hide a schema.
    if (/(?:^|\/)charts\/[^/]+\.tgz$/.test(path) && files.has(posix.join(path, "../../Chart.yaml")))
      return false;
    if (posix.basename(path) !== "values.schema.json" || content.length === 0) return true;
    if (!refersOutside(readSchema(content, path))) return true;
    warn(
      `${path} refers to another document, which Towline does not load, so values are not checked against it.`,
    );
    return false;
  });
  return new Map(kept);
}

function readSchema(content: Buffer, path: string): Json {
  try {
    return parseJson(new TextDecoder().decode(content));
  } catch {
    throw new PermanentError(`${path} is not valid JSON. Correct it, or remove it from the chart.`);
  }
}

function refersOutside(schema: Json): boolean {
  const pending = [schema];
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    if (typeof node !== "object" || node === null) continue;
    for (const child of Object.values(node)) pending.push(child);
    if (!isMap(node)) continue;
    const references = [node.$ref, node.$dynamicRef, node.$recursiveRef];
    if (references.some((target) => typeof target === "string" && !target.startsWith("#"))) return true;
    if (typeof node.$schema === "string" && !dialect.test(node.$schema)) return true;
  }
  return false;
}
