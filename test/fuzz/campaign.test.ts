import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { runCampaign } from "./campaign.ts";

test.each([
  ["a crash", "null.key", {}, "TypeError"],
  ["a hang", "/(a+)+b/.test('a'.repeat(99))", { maxProcessorMs: 200 }, "A hang"],
  ["runaway memory", "for (const all = []; ; ) all.push(Buffer.alloc(1e6, 1))", { maxMiB: 150 }, "Runaway"],
])("catches %s, and saves its input", async (_, fault, limits, reason) => {
  const source = `const target = {
    generate: () => "fine", tokens: ["fatal"], quickInputs: 1000, isRefusal: () => false,
    run(input) { if (input.includes("fatal")) ${fault} },
  }`;
  const { findings } = await runCampaign({ name: "faulty", source, seed: 1, saveIn: tmpdir(), ...limits });
  expect(findings).toEqual([{ input: expect.any(String), reason: expect.stringContaining(reason) }]);
  expect(readFileSync(findings[0].input, "utf8")).toContain("fatal");
});
