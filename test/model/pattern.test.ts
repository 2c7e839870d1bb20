import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesPattern } from "../../src/model/pattern.ts";

test("a pattern matches what the regular expression with .* for * does, and nothing else is special", () => {
  const textOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  fc.assert(
    fc.property(textOf("a", "/", ".", "*", "*"), textOf("a", "/", "."), (pattern, text) => {
      const expression = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
      expect(matchesPattern(pattern, text)).toBe(expression.test(text));
    }),
    { seed: 1, numRuns: 5000 },
  );
});
