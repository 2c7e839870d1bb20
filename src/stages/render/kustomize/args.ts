import { PermanentError } from "../../../model/errors.ts";

/**
 * The flags that neither run a program nor name a file, with the values they take. Lifting the load
 * restrictor reaches no further than the source, since fetch refuses every reference that leaves it.
 */
const allowed: ReadonlyMap<string, readonly string[]> = new Map([
  ["--load-restrictor", ["LoadRestrictionsRootOnly", "LoadRestrictionsNone"]],
  ["--reorder", ["legacy", "none"]],
  ["--enable-managedby-label", []],
  ["--enable-helm", []],
]);

/** `buildArgs` as arguments for Kustomize, each flag with its value in one. */
export function kustomizeArguments(buildArgs: readonly string[]): string[] {
  const words = buildArgs.flatMap(splitWords);
  const flags: string[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [spelled = "", attached] = word.split(/=(.*)/s);
    // Kustomize 3 spelled its flags with underscores.
    const flag = spelled.replaceAll("_", "-");
    const values = allowed.get(flag);
    if (!values) {
      throw new PermanentError(
        `buildArgs: "${spelled}" is not allowed, since a build may not run programs, write files or read outside the source. The allowed flags are ${[...allowed.keys()].join(", ")}.`,
      );
    }
    const [value, choices] =
      values.length > 0 ? [attached ?? words.shift(), values] : [attached ?? "true", ["true", "false"]];
    if (value === undefined || !choices.includes(value)) {
      throw new PermanentError(`buildArgs: ${flag} takes ${choices.join(" or ")}.`);
    }
    // Helm is enabled for exactly those builds whose charts fetch has packed.
    if (flag !== "--enable-helm") flags.push(`${flag}=${value}`);
  }
  return flags;
}

/** Splits as a shell does, honouring quotes and backslashes, but expands nothing. */
function splitWords(line: string): string[] {
  const word = /(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+/gs;
  if (line.replace(word, "").trim()) {
    throw new PermanentError(`buildArgs: a quote is not closed in ${JSON.stringify(line)}.`);
  }
  return (line.match(word) ?? []).map((text) =>
    text.replace(
      /\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'/gs,
      (_, escaped?: string, double?: string, single?: string) =>
        escaped ?? double?.replace(/\\(["\\])/g, "$1") ?? single ?? "",
    ),
  );
}
