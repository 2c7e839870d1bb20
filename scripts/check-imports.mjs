// Checks the imports of src/ and workers/, in the current directory, against layers.mjs.
// TypeScript 7 has no stable API to parse with, so this reads the text. It counts type-only and dynamic imports too.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { layers } from "./layers.mjs";

const relativeImport = /\b(?:from|import)\s*\(?\s*["'`](\.\.?\/[^"'`]+)["'`]/g;

function readImports(file) {
  const paths = [...readFileSync(file, "utf8").matchAll(relativeImport)].map(([, path]) => path);
  return new Set(paths.map((path) => posix.join(posix.dirname(file), path)));
}

/** `src/cli` for any file under it. Where the list names subfolders, as for the stages, each counts by itself. */
function folderOf(file) {
  const hasListedSubfolders = (parent) => layers.some(({ folder }) => folder.startsWith(`${parent}/`));
  const [top, ...rest] = posix.dirname(file).split("/");
  return rest.reduce((folder, name) => (hasListedSubfolders(folder) ? `${folder}/${name}` : folder), top);
}

function layerOf(file) {
  const name = folderOf(file);
  return layers.find(({ folder }) => folder === name);
}

function unlistedFolders(graph) {
  const files = [...graph].flatMap(([file, imports]) => [file, ...imports]);
  const folders = new Set(files.filter((file) => !layerOf(file)).map(folderOf));
  return [...folders].map((folder) => `${folder}/ is not in scripts/layers.mjs. Add it at its place.`);
}

function brokenRule(from, to) {
  if (!from || !to || from === to) return undefined;
  if (to.importedBy && !to.importedBy.includes(from.folder))
    return `only ${to.importedBy.join(" and ")} may import ${to.folder}`;
  if (from.imports && !from.imports.includes(to.folder))
    return `${from.folder} may import only ${from.imports.join(" and ")}`;
  if (layers.indexOf(to) < layers.indexOf(from))
    return `${to.folder} is above ${from.folder} in scripts/layers.mjs`;
  return undefined;
}

function wrongImports(graph) {
  return [...graph].flatMap(([file, imports]) =>
    [...imports].flatMap((imported) => {
      const rule = brokenRule(layerOf(file), layerOf(imported));
      return rule ? [`${file} imports ${imported}, but ${rule}.`] : [];
    }),
  );
}

function circles(graph) {
  const found = [];
  const visited = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file))
      found.push(`Import circle: ${[...trail.slice(trail.indexOf(file)), file].join(" -> ")}`);
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of graph.get(file) ?? []) visit(imported, [...trail, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return found;
}

const files = ["src", "workers"]
  .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => `${root}/${name}`))
  .filter((path) => /\.[cm]?[jt]sx?$/.test(path))
  .sort();
const graph = new Map(files.map((file) => [file, readImports(file)]));
const problems = [...unlistedFolders(graph), ...wrongImports(graph), ...circles(graph)];
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
