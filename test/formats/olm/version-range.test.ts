import fc from "fast-check";
import semver, { SemVer } from "semver";
import { expect, test } from "vitest";
import { parseRange } from "../../../src/formats/olm/version-range.ts";

const includes = (range: string, version: string) => parseRange(range)?.(new SemVer(version));

test.each([
  [">=1.0.0 <2.0.0", ["1.0.0", "1.5.0-beta", "2.0.0-rc1"], ["1.0.0-rc1", "2.0.0"]],
  ["<=1.0.0", ["1.0.0", "1.0.0+build"], ["1.0.1-0"]],
  [">1.0.0", ["1.0.1-0"], ["1.0.0"]],
  ["1.0.0 || =2.0.0 || ==3.0.0", ["1.0.0", "2.0.0", "3.0.0"], ["1.0.1", "3.0.0-a"]],
  ["!1.0.0 !=2.0.0", ["1.5.0"], ["1.0.0", "2.0.0"]],
  [">1.0.0 <2.0.0 || >3.0.0 !4.2.1", ["1.9.9", "3.1.1"], ["2.1.1", "4.2.1"]],
  ["  >= 1.0.0   < 2.0.0 ", ["1.0.0"], ["2.0.0"]],
  ["1.2.x", ["1.2.0", "1.2.9", "1.3.0-rc1"], ["1.2.0-rc1", "1.3.0"]],
  ["1.0.x", ["1.0.9"], ["1.1.0"]],
  [">1.2.x", ["1.3.0"], ["1.2.9"]],
  ["<=1.2.x", ["1.2.9"], ["1.3.0"]],
  ["<1.2.x", ["1.1.9"], ["1.2.0"]],
  ["!=1.2.x", ["1.1.9", "1.3.0"], ["1.2.5"]],
  ["1.x || 3.x.x", ["1.9.0", "3.9.0"], ["2.0.0", "4.0.0"]],
  [">=1.0.0-next.2", ["1.0.0-next.10"], ["1.0.0-next.1"]],
])("%s includes %j and not %j", (range, inside, outside) => {
  expect([...inside, ...outside].filter((version) => includes(range, version))).toEqual(inside);
});

test.each([
  ...[
    "",
    " ",
    "^1.0.0",
    "~1.0.0",
    "(1.0.0)",
    ">=1.0",
    "v1.0.0",
    "*",
    "x",
    "1.x.2",
    "01.0.0",
    "=>1.0.0",
    ">=",
  ],
  ...["|| 1.0.0", "1.0.0 ||", "1.0.0 || || 2.0.0", "1.0.0||2.0.0", "1.0.0 - 2.0.0", ">=1.0.0, <2.0.0"],
])("%j is no range", (text) => {
  expect(parseRange(text)).toBeUndefined();
});

const digit = fc.nat(3);
const release = fc.tuple(digit, digit, digit).map((parts) => parts.join("."));
const version = fc
  .tuple(release, fc.constantFrom("", "-rc.1", "-rc.10", "-0", "+b"))
  .map((parts) => parts.join(""));
const wildcard = fc.array(digit, { minLength: 1, maxLength: 2 }).map((parts) => `${parts.join(".")}.x`);
const rangeOf = (operand: fc.Arbitrary<string>) => {
  const comparison = fc
    .tuple(fc.constantFrom("", "=", "<", "<=", ">", ">="), operand)
    .map((parts) => parts.join(""));
  const all = fc.array(comparison, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(" "));
  return fc.array(all, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(" || "));
};
const seeded = { seed: 6, numRuns: 500 };

test("agrees with npm on full versions, once npm lets pre-releases take part", () => {
  const agrees = (range: string, tried: string) =>
    includes(range, tried) === semver.satisfies(tried, range, { includePrerelease: true });
  fc.assert(fc.property(rangeOf(version), version, agrees), seeded);
});

test("agrees with npm on wildcards, for releases", () => {
  const agrees = (range: string, tried: string) => includes(range, tried) === semver.satisfies(tried, range);
  fc.assert(fc.property(rangeOf(wildcard), release, agrees), seeded);
});

test("a version is below, within or above an operand, and ! is the other two", () => {
  const property = fc.property(fc.oneof(version, wildcard), version, (operand, tried) => {
    const [below, within, above] = ["<", "==", ">"].map((operator) => includes(operator + operand, tried));
    expect([below, within, above].filter(Boolean)).toHaveLength(1);
    expect(includes(`!${operand}`, tried)).toBe(!within);
  });
  fc.assert(property, seeded);
});

test("no text makes it throw", () => {
  const unit = fc.constantFrom(..."<>=!|x. -+01", "1.2.3", "9".repeat(20));
  const property = fc.property(fc.string({ unit }), (text) => {
    expect([true, false, undefined]).toContain(includes(text, "1.2.3"));
  });
  fc.assert(property, seeded);
});
