import { expect, test } from "vitest";
import { readYaml } from "../../../src/formats/yaml/yaml.ts";

const read = (text: string) => readYaml(Buffer.from(text), "a.yaml");
const item = (at: number) =>
  `- kind: ConfigMap\n  data:\n    text: |\n      - ${at}\n      ${"x".repeat(900)}\n`;
const items = Array.from({ length: 400 }, (_, at) => item(at)).join("");
const values = Array.from({ length: 400 }, (_, at) => ({
  kind: "ConfigMap",
  data: { text: `- ${at}\n${"x".repeat(900)}\n` },
}));

test.each([
  ["a flow list", `a: [${"1,".repeat(600_000)}]`, "1,000,000 tokens"],
  ["an item of a list", `items:\n- |\n${"  x\n".repeat(1_000_000)}`, "1,000,000 tokens"],
  ["a block of text", `a: |\n${" x\n".repeat(1_100_000)}`, "1,000,000 tokens"],
  ["a quoted value", `a: "${"x".repeat(9_000_000)}"`, "1,000,000 tokens"],
  ["JSON", `{"a": [${"{},".repeat(1_400_000)}1]}`, "4,000,000 tokens"],
  ["empty documents", "---\n".repeat(100_001), "100,000 documents"],
  ["many documents", `{"a": [${"1,".repeat(700_000)}1]}\n`.repeat(3), "2,000,000 values"],
])("%s past a limit is refused, and the limit is named", (_, text, limit) => {
  expect(() => read(text)).toThrow(`past the limit of ${limit}`);
});

test("a long list reads as it would whole, indented or not", () => {
  for (const list of [items, items.replace(/^(?=.)/gm, "  ")]) {
    expect(read(`# top\napiVersion: v1\nitems:\n${list}kind: List\n`)).toEqual([
      { line: 2, value: { apiVersion: "v1", items: values, kind: "List" } },
    ]);
  }
});

test("a long list may share anchors, be overridden, or only look like one", () => {
  expect(read(`items:\n- &a 1\n${items}- *a\n`)[0]?.value).toEqual({ items: [1, ...values, 1] });
  expect(read(`items:\n${items}items: []\n`)[0]?.value).toEqual({ items: [] });
  expect(read(`text: "\nitems:\n${items}end"\n`)[0]?.value).toEqual({
    text: expect.stringContaining("- 399"),
  });
});

test("a list that is too large to parse whole is read, and a mistake in it is found by its line", () => {
  const long = `items:\n${`- |-\n${"  x\n".repeat(999)}`.repeat(1010)}`;
  expect(read(long)[0]?.value).toEqual({ items: Array(1010).fill("x\n".repeat(999).trim()) });
  expect(() => read(`${long}- a: b: c\n`)).toThrow("a.yaml:1010002: invalid YAML");
});
