import assert from "node:assert/strict";
import { UsageError } from "../../../src/model/errors.ts";
import { isTag } from "../../../src/model/image-reference.ts";
import { highestTag, parseTagPolicy } from "../../../src/model/tags/policy.ts";
import type { Random } from "../random.ts";
import { type Target, words } from "../target.ts";

const atoms = words("v a . \\d \\w [a-z] [^-] \\. - \\pL [[:alpha:]] ^ $ \\b \\x{10FFFF} \\Q.\\E (?i) main-");
const repeats = ["", "", "", ...words("* + ? *? {2} {0,30} {1000} {0,1000} {2,1}")];
const tagParts = words("v 1 2 10 007 . . - _ rc alpha main- 9f3c2ab alpine 20240101 99999999999999999999");
const rangeParts = words("^1.2 ~2 >=1 <3 1.x * || - 1.2.3 1.2.3-rc.1 =v1 >=0.0.0-0 9007199254740992");

function pattern(random: Random, depth: number) {
  const group = () => `${random.pick(["(", "(?:", "(?P<n>"])}${pattern(random, depth - 1)})`;
  const term = () => (depth > 0 && random.oneIn(3) ? group() : random.pick(atoms)) + random.pick(repeats);
  return random.list(1, 2, () => random.list(0, 3, term).join("")).join("|");
}

function filter(random: Random, depth: number) {
  const named = (name: string) => (random.oneIn(3) ? `${name}=` : "");
  const quoted = (text: string, quote = random.pick(["'", '"'])) => quote + text + quote;
  const inner = () => (random.oneIn(4) ? quoted(filter(random, depth - 1)) : filter(random, depth - 1));
  return random.either(
    () => `semver(${random.oneIn(2) ? "" : named("allow_no_nums") + random.pick(["true", "False"])})`,
    () => "number()",
    () => `regex(${named("pattern")}${quoted(pattern(random, 3))})`,
    () => `prefix(${quoted(pattern(random, 1))}${depth > 0 ? `, ${named("suffix")}${inner()}` : ""})`,
  );
}

/** An input's lines are a filter, a range and the tags to choose from. An empty line gives none. */
export const target: Target = {
  generate: (random) =>
    [
      random.oneIn(8) ? "" : filter(random, random.below(4)),
      random.list(0, 3, () => random.pick(rangeParts)).join(" "),
      ...random.list(1, 8, () => random.text(tagParts, 7)),
    ].join("\n"),
  tokens: [
    ...words("( ) , = ' \" \\ | prefix('', semver() regex( true"),
    ...atoms,
    ...repeats,
    ...rangeParts,
  ],
  maxBytes: 2 ** 18,
  quickInputs: 250,
  run(input) {
    const [filter, range, ...lines] = input.toString().split("\n");
    const policy = parseTagPolicy({ filter: filter || undefined, range: range || undefined });
    const tags = lines.filter(isTag);
    assert.equal(
      highestTag(tags.toReversed(), policy),
      highestTag(tags, policy),
      "the listing's order counts",
    );
  },
  isRefusal: (error) => error instanceof UsageError,
};
