import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../../src/model/json.ts";

test("keeps any 64-bit integer, wherever it stands", () => {
  fc.assert(
    fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n), fc.string(), (integer, key) => {
      for (const text of [`${integer}`, `[1.5,${integer}]`, `{${JSON.stringify(key)}:${integer}}`]) {
        expect(stringifyJson(parseJson(text))).toBe(text);
      }
    }),
    { seed: 1 },
  );
});

test("keeps a key named __proto__ as data, also beside a big integer", () => {
  const text = '{"__proto__":{"a":"b"},"n":9007199254740993}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("keeps a map that looks like the big-number library's own type", () => {
  const text = '{"a":{"isLosslessNumber":true,"toJSON":"x"},"n":9007199254740993}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("leaves long digits within strings, and long fractions, as they are", () => {
  const text = '["x:9007199254740993","\\",9007199254740993",0.12345678901234568,9007199254740993]';
  expect(stringifyJson(parseJson(text))).toBe(text);
});
