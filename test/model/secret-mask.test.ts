import { expect, test } from "vitest";
import { SecretMask } from "../../src/model/secret-mask.ts";

test("hides a value as text, base64, JSON and URLs spell it", () => {
  const value = 'tulip "4471"/é';
  const spellings = [
    value,
    Buffer.from(value).toString("base64"),
    'tulip \\"4471\\"/é',
    encodeURIComponent(value),
  ];
  expect(new SecretMask([value]).hide(spellings.join(" | "))).toBe("*** | *** | *** | ***");
});

test("hides one line of a longer secret, and all of a secret that contains another", () => {
  const mask = new SecretMask(["first line\nsecond line", "tulip", "tulip-4471"]);
  expect(mask.hide("near second line: tulip-4471")).toBe("near ***: ***");
});
