import { posix } from "node:path";
import { PermanentError } from "../../model/errors.ts";

/** A path from `directory`, as a file set spells it: from the source's root, which is `.`. */
export function sourcePath(directory: string, path: string): string {
  const joined = posix.join(directory, path, ".");
  if (posix.isAbsolute(path) || joined.split("/")[0] === "..") {
    throw new PermanentError(`"${path}" leads out of the source. Use a relative path that stays inside it.`);
  }
  return joined;
}
