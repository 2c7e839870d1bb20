import fc from "fast-check";
import { expect, test } from "vitest";
import { compareVersions, parseVersion } from "../../../src/model/tags/order.ts";

const compare = (a: string, b: string) => Math.sign(compareVersions(parseVersion(a), parseVersion(b)));
const tag = fc.string({
  unit: fc.constantFrom("0", "1", "2", "10", ".", ".", "-", "_", "a", "rc", "v"),
  maxLength: 6,
});
const seeded = { seed: 4, numRuns: 3000 };

test.each([
  ["1.9", "1.10"],
  ["1.1", "1.1.0"],
  ["1.1a", "1.1b"],
  ["1.1b", "1.1"],
  ["1.1", "1.1.1-SNAPSHOT"],
  ["1.1-rc2", "1.1-rc10"],
  ["1.1-2", "1.1-2-1"],
  ["1.1-a-1", "1.1-1-1"],
  ["v1.9", "1.10"],
  ["1.9", "v1.10"],
  ["latest", "0.1"],
  ["4294967295", "4294967296"],
  ["1.90071992547409920", "1.90071992547409921"],
  ["2030.12.9", "2031.04.1"],
])("%s ranks below %s", (lower, higher) => {
  expect([compare(lower, higher), compare(higher, lower)]).toEqual([-1, 1]);
});

test.each([
  ["1.0-rc.1", "1.0-rc1"],
  ["v1.2", "1.2"],
  ["1.02", "1.2"],
])("%s ranks with %s", (a, b) => {
  expect(compare(a, b)).toBe(0);
});

test("the ordering is antisymmetric and transitive", () => {
  fc.assert(
    fc.property(tag, tag, tag, (a, b, c) => {
      expect(compare(a, b) + compare(b, a)).toBe(0);
      if (compare(a, b) <= 0 && compare(b, c) <= 0) expect(compare(a, c)).toBeLessThanOrEqual(0);
    }),
    seeded,
  );
});

test("numbers of any size compare as numbers", () => {
  const number = fc.bigInt({ min: 0n, max: 10n ** 30n });
  fc.assert(
    fc.property(number, number, (a, b) => {
      const expected = Number(a > b) - Number(a < b);
      expect([compare(`1.${a}`, `1.${b}`), compare(`1-rc${a}`, `1-rc${b}`)]).toEqual([expected, expected]);
    }),
    seeded,
  );
});
