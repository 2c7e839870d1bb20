import type { RecipeOf } from "../../../config/spec.ts";
import { PermanentError } from "../../../model/errors.ts";
import { type Found, join } from "../source-tree.ts";
import { manifests } from "./manifests.ts";
import { type Closure, mustFind, type Walk } from "./pack.ts";

export const template: Closure<RecipeOf<"template">> = async (recipe, walk) => {
  await manifests({ kind: "manifests", paths: recipe.paths }, walk);
  return recipe;
};

/** A script can load or read a file of any name, but only below the paths that ytt is given. */
export const ytt: Closure<RecipeOf<"ytt">> = async (recipe, walk) => {
  for (const path of recipe.paths.map((path) => join(walk.path, path))) {
    await gather(walk, path, await mustFind(walk.tree, path), []);
  }
  return recipe;
};

async function gather(walk: Walk, path: string, found: Found, ancestors: readonly string[]): Promise<void> {
  const { tree, pack } = walk;
  const { node, realPath } = found;
  if (node.kind === "file") {
    await pack.copy(tree, { node, realPath }, path);
    return;
  }
  if (ancestors.includes(realPath))
    throw new PermanentError(`${path} is a link to a directory that holds it.`);
  pack.countDirectory(path);
  for (const [name] of await tree.list(found)) {
    if (name.startsWith(".")) continue;
    await gather(walk, join(path, name), await mustFind(tree, join(realPath, name)), [
      ...ancestors,
      realPath,
    ]);
  }
}
