import semver, { type SemVer } from "semver";

// Versions and ranges as OLM reads them, which is as blang/semver does and not as npm does.

export type VersionRange = (version: SemVer) => boolean;

/** Where a version lies against an operand: negative below it, zero within it, positive above it. */
type Placement = (version: SemVer) => number;

const operators: ReadonlyMap<string, (placement: number) => boolean> = new Map([
  ["", (placement: number): boolean => placement === 0],
  ["=", (placement): boolean => placement === 0],
  ["==", (placement): boolean => placement === 0],
  ["!", (placement): boolean => placement !== 0],
  ["!=", (placement): boolean => placement !== 0],
  ["<", (placement): boolean => placement < 0],
  ["<=", (placement): boolean => placement <= 0],
  [">", (placement): boolean => placement > 0],
  [">=", (placement): boolean => placement >= 0],
]);

export const rangeRule =
  'a range such as ">=1.0.0 <1.2.0 || 1.3.x": full versions or wildcards, without ^, ~ or parentheses';

/** Nothing unless `text` is a full semantic version, without a "v". */
export function parseVersion(text: string): SemVer | undefined {
  return (/^\d\S*$/.test(text) && semver.parse(text)) || undefined;
}

/** Nothing for text that is no range. Pre-releases take part like any other version. */
export function parseRange(text: string): VersionRange | undefined {
  const alternatives: VersionRange[][] = [[]];
  for (const word of text.trim().split(/(?<![<>=!\s])\s+/)) {
    const comparison = parseComparison(word);
    if (comparison) alternatives.at(-1)?.push(comparison);
    else if (word === "||") alternatives.push([]);
    else return undefined;
  }
  if (alternatives.some((comparisons) => comparisons.length === 0)) return undefined;
  return (version) => alternatives.some((comparisons) => comparisons.every((holds) => holds(version)));
}

function parseComparison(word: string): VersionRange | undefined {
  const [, operator = "", operand = ""] = /^([<>=!]*)\s*(\S*)$/.exec(word) ?? [];
  const [accepts, place] = [operators.get(operator), parseOperand(operand)];
  return accepts && place && ((version): boolean => accepts(place(version)));
}

function parseOperand(text: string): Placement | undefined {
  const exact = parseVersion(text);
  if (exact) return (version) => version.compare(exact);
  const [, major, minor] = /^(\d+)\.(?:(\d+)\.x|x|x\.x)$/.exec(text) ?? [];
  const first = parseVersion(`${major}.${minor ?? 0}.0`);
  const next =
    first && parseVersion(minor ? `${first.major}.${first.minor + 1}.0` : `${first.major + 1}.0.0`);
  if (!first || !next) return undefined;
  return (version) => (version.compare(first) < 0 ? -1 : Number(version.compare(next) >= 0));
}
