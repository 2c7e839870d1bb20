import { posix } from "node:path";
import { readChartName } from "../../formats/helm/chart.ts";
import { unpackChart } from "../../formats/helm/chart-archive.ts";
import { type Ignores, readHelmignore } from "../../formats/helm/helmignore.ts";
import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { tooLarge } from "../limits.ts";
import { packedTree } from "../packed-tree.ts";
import { type Found, join, SourceTree } from "../source-tree.ts";
import { mustFind, type Pack } from "./pack.ts";

/** Where a chart's files are. */
export interface ChartPlace {
  tree: SourceTree;
  /** Its directory or archive. */
  path: string;
  /** How messages name it. */
  label: string;
  /** Its `.helmignore` has been applied already. */
  packaged?: boolean;
}

/** Of directories and archives within each other. */
const maxDepth = 64;

export function packagedChart(files: FileSet, label: string): ChartPlace {
  return { tree: new SourceTree(packedTree(files)), path: ".", label, packaged: true };
}

/**
 * Packs what Helm would load as the directory `into`. Subcharts are unpacked, so that later checks see
 * into them. Gives the chart's directory, with links followed and an archive opened.
 */
export async function packChartFiles(
  place: ChartPlace,
  into: string,
  pack: Pack,
  depth = 0,
): Promise<ChartPlace> {
  const { tree, label } = place;
  const root = await mustFind(tree, place.path);
  if (root.node.kind === "file") {
    const files = await unpackChart(await read(tree, root, pack), label, pack.limits);
    return packChartFiles(packagedChart(files, label), into, pack, depth + 1);
  }
  if (!(await tree.find(join(root.realPath, "Chart.yaml")))) {
    throw new PermanentError(`${JSON.stringify(label)} is not a chart: it holds no Chart.yaml.`);
  }
  const ignoreFile = place.packaged ? undefined : await tree.find(join(root.realPath, ".helmignore"));
  const rules = ignoreFile ? await read(tree, ignoreFile, pack) : Buffer.of();
  const ignores: Ignores = readHelmignore(rules, join(label, ".helmignore"));

  const copy = async (directory: Found, within: string, level: number): Promise<void> => {
    if (level > maxDepth)
      throw new PermanentError(
        `${join(label, within)} is more than ${maxDepth} levels deep. Look for a loop.`,
      );
    pack.countDirectory(join(label, within));
    for (const [name, { kind }] of await tree.list(directory)) {
      const path = join(within, name);
      if (ignores(path, kind === "directory")) continue;
      const { node, realPath } = await mustFind(tree, join(directory.realPath, name));
      if (node.kind === "directory") {
        if (!ignores(path, true)) await copy({ node, realPath }, path, level + 1);
      } else if (/^(?:charts\/[^/]+\/)*charts\/[^_./][^/]*\.[tT][gG][zZ]$/.test(path)) {
        const archive = { tree, path: realPath, label: join(label, path) };
        await packChartFiles(archive, join(into, path.replace(/\.(tgz)$/i, "_$1")), pack, level + 1);
      } else {
        const content = await pack.copy(tree, { node, realPath }, join(into, path));
        if (/^(?:charts\/[^_./][^/]*\/)*Chart\.yaml$/.test(path)) readChartName(content, join(label, path));
      }
    }
  };
  await copy(root, ".", depth);
  return { ...place, path: root.realPath };
}

/** The names of the charts in the `charts/` of a packed chart. */
export function subchartNames(pack: Pack, chart: string): string[] {
  const charts = join(chart, "charts");
  return [...pack.files]
    .filter(([path]) => path.endsWith("/Chart.yaml") && posix.dirname(posix.dirname(path)) === charts)
    .map(([path, content]) => readChartName(content, path));
}

async function read(tree: SourceTree, { node, realPath }: Found, { limits }: Pack): Promise<Buffer> {
  if (node.kind !== "file") throw new PermanentError(`${realPath} is a directory, not a file.`);
  const content = await tree.read({ node, realPath }, limits.bytes);
  if (!content) throw tooLarge(realPath, limits.bytes);
  return content;
}
