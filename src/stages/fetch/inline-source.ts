import { sha256 } from "../../model/digest.ts";
import { packedTree } from "../../sources/packed-tree.ts";
import type { OpenSource } from "./sources.ts";

/** Files that the spec itself holds. */
export function openInline(files: Record<string, string>, now: number): Omit<OpenSource, "remotes"> {
  const entries = Object.entries(files);
  return {
    root: packedTree(new Map(entries.map(([name, text]) => [name, Buffer.from(text)]))),
    revision: `sha256:${sha256(JSON.stringify(entries))}`,
    resolvedAt: now,
    description: `${Object.keys(files).join(", ")} from the request`,
  };
}
