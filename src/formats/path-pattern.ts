import { compileGlob, matchGlob } from "./glob.ts";

/**
 * Picks paths by globs. One that begins with `!` leaves out what it matches.
 * Without `dots`, a hidden name has to be spelt out.
 */
export function pathsMatching(
  patterns: readonly string[],
  paths: readonly string[],
  { dots = false } = {},
): string[] {
  const wanted = patterns
    .filter((pattern) => !pattern.startsWith("!"))
    .map((pattern) => pathTest(pattern, dots));
  const unwanted = patterns
    .filter((pattern) => pattern.startsWith("!"))
    .map((pattern) => pathTest(pattern.slice(1), dots));
  return paths.filter((path) => wanted.some((test) => test(path)) && !unwanted.some((test) => test(path)));
}

function pathTest(pattern: string, dots: boolean): (path: string) => boolean {
  const glob = compileGlob(pattern);
  const hidden = /(?:^|\/)\.[^/]/;
  return (path) => {
    const names = path.split("/");
    return (
      (dots || hidden.test(pattern) || !hidden.test(path)) &&
      matchGlob(glob, names).lengths.includes(names.length)
    );
  };
}
