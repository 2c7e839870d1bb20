import type { AppSpec } from "../../config/spec.ts";
import type { Blobs } from "../../store/blobs.ts";
import { putFiles } from "../../store/packs.ts";
import type { Snapshots } from "../outputs.ts";
import { gather } from "./closures/closures.ts";
import { Pack } from "./closures/pack.ts";
import { diskTree } from "./disk-tree.ts";
import { defaultLimits } from "./limits.ts";
import { packUsed } from "./packed-tree.ts";
import { SourceTree } from "./source-tree.ts";

/** Packs what the installs depend on from each local directory, for workers that cannot see this disk. */
export async function snapshotDirectories(spec: AppSpec, blobs: Blobs): Promise<Snapshots> {
  const trees = new Map<string, SourceTree>();
  for (const { source = spec.source, recipe } of spec.installs) {
    if (source?.kind !== "dir") continue;
    const tree = trees.get(source.dir) ?? new SourceTree(diskTree(source.dir));
    trees.set(source.dir, tree);
    await gather(recipe, { tree, path: source.path, pack: new Pack(defaultLimits), remotes: undefined });
  }
  const snapshots: Snapshots = {};
  for (const [directory, tree] of trees) snapshots[directory] = await putFiles(blobs, packUsed(tree));
  return snapshots;
}
