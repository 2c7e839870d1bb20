import fc from "fast-check";
import { expect, test } from "vitest";
import { writeYaml } from "../../../src/formats/yaml/yaml.ts";
import { ParsedOutput } from "../../../src/stages/render/parsed-output.ts";

const printed = (values) => Buffer.from(values.map(writeYaml).join("---\n"));

test("gives each build its own documents, whatever was built before", () => {
  const parsed = new ParsedOutput();
  const document = fc.record({ data: fc.constantFrom("a", "b", "a\n---\nb\n", "---", "é") });
  fc.assert(
    fc.property(fc.array(document), (values) => {
      expect([...parsed.values(printed(values), "output")]).toEqual(values);
    }),
    { seed: 1 },
  );
});

test("parses only the documents that have changed", () => {
  const parsed = new ParsedOutput();
  const before = [...parsed.values(printed([{ a: 1 }, { b: 1 }]), "output")];
  const after = [...parsed.values(printed([{ a: 2 }, { b: 1 }]), "output")];
  expect(after).toEqual([{ a: 2 }, { b: 1 }]);
  expect(after[1]).toBe(before[1]);
});
