// Runs `npm ci`, unless node_modules already holds what package-lock.json lists.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {});
const installed = packagesIn("node_modules/.package-lock.json");
const complete = Object.entries(packagesIn("package-lock.json")).every(
  ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
);
// `npm ci` would empty the directory behind a link, which is another checkout's.
const linked = lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink();

if (!complete && !linked) {
  const args = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
