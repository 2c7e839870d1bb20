import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** What must survive between runs: the embedded Redis's data. */
export function stateDirectory(env: NodeJS.ProcessEnv = process.env): string {
  if (env.TOWLINE_HOME) return resolve(env.TOWLINE_HOME);
  return resolve(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "towline");
}

/** What can be deleted at any time: git mirrors and installed programs. */
export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  if (env.TOWLINE_HOME) return resolve(env.TOWLINE_HOME, "cache");
  return resolve(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "towline");
}

/** The root of the Towline package, which holds `environment.yml` and `examples/`. */
export function packageDirectory(): string {
  // This module lies one level deeper in `dist/src` than in the source or in `dist/bin`.
  const above = fileURLToPath(new URL("../..", import.meta.url));
  return existsSync(join(above, "package.json")) ? resolve(above) : dirname(above);
}

/** The conda environment that `towline tools install` fills. */
export function toolPrefix(env: NodeJS.ProcessEnv = process.env): string {
  return join(cacheDirectory(env), "tools");
}

/** Where programs are looked for after `PATH`. The last one is filled by a checkout's npm scripts. */
export function toolDirectories(env: NodeJS.ProcessEnv = process.env): string[] {
  return [join(toolPrefix(env), "bin"), join(packageDirectory(), ".tools", "bin")];
}
