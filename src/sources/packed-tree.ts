import { posix } from "node:path";
import type { FileSet } from "../model/file-set.ts";
import type { DirectoryNode, SourceTree, TreeNode } from "./source-tree.ts";

// A file set holds only files. To keep links and empty directories too, their names end in what no file's can.
const linkMark = "\0";
const directoryMark = "/";

/** The files and directories that a walk used, so that repeating it on their `packedTree` gives the same result. */
export function packUsed({ used }: SourceTree): FileSet {
  return new Map([
    ...used.files,
    ...[...used.links].map(([path, target]) => [path + linkMark, Buffer.from(target)] as const),
    ...[...used.directories].map((path) => [path + directoryMark, Buffer.alloc(0)] as const),
  ]);
}

/** A plain file set, or one from `packUsed`, as the root of a source. */
export function packedTree(files: FileSet): DirectoryNode {
  const root = new Map<string, TreeNode>();
  const directories = new Map([[".", root]]);
  const entriesOf = (path: string): Map<string, TreeNode> => {
    const known = directories.get(path);
    if (known) return known;
    const entries = new Map<string, TreeNode>();
    directories.set(path, entries);
    add(path, { kind: "directory", entries: async () => entries });
    return entries;
  };
  const add = (path: string, node: TreeNode): void => {
    entriesOf(posix.dirname(path)).set(posix.basename(path), node);
  };
  for (const [name, content] of files) {
    if (name.endsWith(directoryMark)) entriesOf(name.slice(0, -1));
    else if (name.endsWith(linkMark))
      add(name.slice(0, -1), { kind: "link", target: async () => `${content}` });
    else
      add(name, {
        kind: "file",
        read: async (maxBytes) => (content.length > maxBytes ? undefined : content),
      });
  }
  return { kind: "directory", entries: async () => root };
}
