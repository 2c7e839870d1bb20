import { expect, test } from "vitest";
import { errorForReply } from "../../src/kube/errors.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import { describeReply } from "../../src/registry/reply.ts";
import { fetchError } from "../../src/stages/fetch/git/failures.ts";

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

test.each([
  [
    "a proxy before the API server",
    (text) => errorForReply({ cluster: "a", subject: "b" }, 502, text).message,
  ],
  [
    "a registry",
    (message) =>
      describeReply({
        status: 500,
        headers: {},
        body: Buffer.from(JSON.stringify({ errors: [{ message }] })),
      }),
  ],
  ["git", (text) => fetchError("server", { protocol: "https", host: "a", path: "/b" }, text).message],
] satisfies [string, (text: string) => string][])(
  "hides a secret wherever the words of %s are cut",
  (_, quote) => {
    const secret = "tulip 4471 tulip 9052";
    const mask = new SecretMask([secret]);
    for (let before = 150; before < 420; before++) {
      expect(mask.hide(quote(`${"x".repeat(before)}${secret}`))).not.toMatch(/tuli|4471/);
    }
  },
);
