import { RE2JS } from "re2js";
import { PermanentError } from "../../model/errors.ts";

/** `path` is relative to the chart. */
export type Ignores = (path: string, isDirectory: boolean) => boolean;

const always = ["templates/.?*", ".git/", "/.helmignore"];

/** Unlike git's, the first rule that applies decides, and `!` ignores all that it does not match. */
export function readHelmignore(bytes: Uint8Array, file: string): Ignores {
  const lines = [...new TextDecoder().decode(bytes).split("\n"), ...always];
  const rules = lines.flatMap((text, index): Ignores[] => {
    const line = text.trim();
    if (line === "" || line.startsWith("#")) return [];
    const negated = line.startsWith("!");
    const glob = line.replace(/^!|\/$/g, "");
    const pattern = compile(glob.replace(/^\//, ""), `${file}:${index + 1}`);
    return [
      (path, isDirectory) => {
        const subject = glob.includes("/") ? path : path.slice(path.lastIndexOf("/") + 1);
        return negated !== ((isDirectory || !line.endsWith("/")) && pattern.matches(subject));
      },
    ];
  });
  return (path, isDirectory) => rules.some((ignores) => ignores(path, isDirectory));
}

function compile(glob: string, place: string): RE2JS {
  if (glob.includes("**")) throw new PermanentError(`${place}: Helm does not support "**". Use "*".`);
  const source = glob.replace(/\[(?:[^\]\\]|\\.)+\]|\\?./gu, (part) => {
    if (part === "*") return "[^/]*";
    if (part === "?") return "[^/]";
    return part.startsWith("[") ? part : RE2JS.quote(part.replace(/^\\/, ""));
  });
  try {
    return RE2JS.compile(source);
  } catch {
    throw new PermanentError(`${place}: the pattern is malformed. Check its brackets.`);
  }
}
