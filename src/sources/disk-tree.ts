import { readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { messageOf, PermanentError } from "../model/errors.ts";
import type { DirectoryNode, TreeNode } from "./source-tree.ts";

// These calls are synchronous because each is several times quicker than a trip through the thread pool.

/** A directory on this machine, as the root of a source. */
export function diskTree(directory: string): DirectoryNode {
  if (!orRefuse(() => statSync(directory, { throwIfNoEntry: false })?.isDirectory())) {
    throw new PermanentError(`The source ${directory} is not a directory that exists.`);
  }
  return directoryAt(realpathSync(directory));
}

function directoryAt(directory: string): DirectoryNode {
  return {
    kind: "directory",
    async entries(): Promise<Map<string, TreeNode>> {
      const nodes = new Map<string, TreeNode>();
      for (const entry of orRefuse(() => readdirSync(directory, { withFileTypes: true }))) {
        // No commit holds it, and its config may hold credentials.
        if (entry.name === ".git") continue;
        const path = join(directory, entry.name);
        if (entry.isDirectory()) nodes.set(entry.name, directoryAt(path));
        else if (entry.isSymbolicLink()) nodes.set(entry.name, linkAt(path));
        else if (entry.isFile()) nodes.set(entry.name, fileAt(path));
      }
      return nodes;
    },
  };
}

function fileAt(path: string): TreeNode {
  return {
    kind: "file",
    read: async (maxBytes) =>
      orRefuse(() => (statSync(path).size > maxBytes ? undefined : readFileSync(path))),
  };
}

function linkAt(path: string): TreeNode {
  return {
    kind: "link",
    async target(): Promise<string> {
      const target = orRefuse(() => readlinkSync(path));
      return isAbsolute(target) ? relative(dirname(path), target) : target;
    },
  };
}

function orRefuse<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new PermanentError(`Cannot read the source: ${messageOf(error)}`);
  }
}
