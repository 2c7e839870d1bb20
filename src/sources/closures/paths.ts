import { PermanentError } from "../../model/errors.ts";
import { type Found, join } from "../source-tree.ts";
import { mustFind, type Walk } from "./pack.ts";

/** The entries to pack of the directory at `path`. Lazy, so that nothing more is read once a limit is passed. */
export type Choose = (
  walk: Walk,
  path: string,
  directory: Found,
) => AsyncIterable<[name: string, found: Found]>;

/** Packs each path: a file as it is, and of a directory what `choose` gives, at any depth. */
export async function packPaths(walk: Walk, paths: readonly string[], choose: Choose): Promise<void> {
  const { tree, pack } = walk;
  async function visit(path: string, found: Found, ancestors: readonly string[]): Promise<void> {
    const { node, realPath } = found;
    if (node.kind === "file") {
      await pack.copy(tree, { node, realPath }, path);
      return;
    }
    if (ancestors.includes(realPath))
      throw new PermanentError(`${path} is a link to a directory that holds it.`);
    pack.countDirectory(path);
    for await (const [name, child] of choose(walk, path, found)) {
      await visit(join(path, name), child, [...ancestors, realPath]);
    }
  }
  for (const path of paths.map((path) => join(walk.path, path)))
    await visit(path, await mustFind(tree, path), []);
}
