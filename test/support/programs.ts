import { delimiter } from "node:path";
import { toolDirectories } from "../../src/programs/directories.ts";

/** The npm scripts install a program only when the one on PATH is missing or unfit, so theirs come first. */
export function preferPinnedPrograms() {
  const path = [...toolDirectories().reverse(), ...(process.env.PATH ?? "").split(delimiter)];
  process.env.PATH = [...new Set(path)].join(delimiter);
}
