import { expect, test } from "vitest";
import { follows } from "../../../src/formats/olm/upgrade.ts";

const installed = { name: "a.v1", version: "1.0.0", substitutesFor: "" };
const next = { name: "a.v2", version: "2.0.0", replaces: "", skips: [], skipRange: "", substitutesFor: "" };

test.each([
  [{ replaces: "a.v1" }, true],
  [{ skips: ["a.v0", "a.v1"] }, true],
  [{ skipRange: ">=1.0.0 <2.0.0" }, true],
  [{ substitutesFor: "a.v1" }, true],
  [installed, true],
  [{}, false],
  [{ name: "a.v1" }, false],
  [{ replaces: "1.0.0" }, false],
  [{ replaces: "a.v0", skips: ["a.v1.1"], skipRange: ">1.0.0" }, false],
])("a bundle with %j follows the installed one: %s", (fields, expected) => {
  expect(follows({ ...next, ...fields }, installed)).toBe(expected);
});

test("what replaces a bundle also replaces its substitute", () => {
  const substitute = { name: "a.v1-fix", version: "1.0.0+fix", substitutesFor: "a.v1" };
  expect(follows({ ...next, replaces: "a.v1" }, substitute)).toBe(true);
});

test("no range includes a bundle without a version", () => {
  expect(follows({ ...next, skipRange: "<2.0.0" }, { ...installed, version: "" })).toBe(false);
});
