import { join } from "node:path";
import { execa } from "execa";
import { packageDirectory } from "../../src/programs/directories.ts";

export const executable = join(packageDirectory(), "dist/bin/main.js");

export interface TowlineOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string;
  /** In a process group of its own, so that `process.kill(-pid, "SIGINT")` acts as Ctrl-C. */
  detached?: boolean;
}

/**
 * Runs the built CLI, with the test file's own HOME and TOWLINE_HOME and no kubeconfig. Await it for
 * `{exitCode, stdout, stderr}`, whatever the status, or keep it as a running process to `kill`.
 */
export function towline(args: string[], options: TowlineOptions = {}) {
  const { PATH, HOME = "", TMPDIR } = process.env;
  return execa(process.execPath, [executable, ...args], {
    cwd: options.cwd ?? HOME,
    env: { PATH, HOME, TMPDIR, TOWLINE_HOME: join(HOME, "towline"), ...options.env },
    extendEnv: false,
    input: options.input ?? "",
    detached: options.detached ?? false,
    reject: false,
  });
}
