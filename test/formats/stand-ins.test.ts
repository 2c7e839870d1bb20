import { expect, test } from "vitest";
import { allEncryptedParts } from "../../src/formats/sops/embedded.ts";
import { withoutCiphertext, withStandIns } from "../../src/formats/stand-ins.ts";
import { ageKey } from "../support/sops.ts";

test("keeps only the keys and types of values", () => {
  expect(withStandIns({ a: "text", b: [5432, false, null], c: { d: "" } })).toEqual({
    a: "withheld",
    b: [1, true, null],
    c: { d: "withheld" },
  });
});

test.each([
  ["a.yaml", "user: me\nport: 5432\non: false\n", /^user: withheld\w{8}\nport: \d+\n"?on"?: true\n$/],
  ["a.json", '{"user": "me", "port": 5432}', /^\{"user":"withheld\w{8}","port":\d+\}$/],
  ["a.env", "USER=me\n", /^USER=withheld\w{8}\n$/],
  ["a.ini", "[main]\nuser = me\n", /^\[main\]\nuser = withheld\w{8}\n+$/],
  ["a.pem", "any text", /^withheld\w{8}$/],
])("makes a plain file of the encrypted %s", (name, text, expected) => {
  const parts = allEncryptedParts(Buffer.from(ageKey().encrypt(name, text)), name) ?? [];
  expect(withoutCiphertext(parts).toString()).toMatch(expected);
});
