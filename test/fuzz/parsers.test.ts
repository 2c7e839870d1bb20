import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { runCampaign } from "./campaign.ts";

const seed = Number(process.env.FUZZ_SEED ?? 1);
const seconds = Number(process.env.FUZZ_SECONDS ?? 0) || undefined;
const names = readdirSync(join(import.meta.dirname, "targets")).map((file) => basename(file, ".ts"));

test.each(names)(
  "%s gives a result or its own error, whatever the input",
  { timeout: ((seconds ?? 0) + 300) * 1000 },
  async (name) => {
    const source = `import { target } from "./targets/${name}.ts"`;
    const saveIn = join(import.meta.dirname, "found");
    const { findings, ...tally } = await runCampaign({ name, source, seed, seconds, saveIn });
    if (seconds) console.log(name, tally);
    expect(findings).toEqual([]);
    // A generator that makes only one of the two leaves half of the parser untried.
    expect(tally.accepted).toBeGreaterThan(tally.inputs / 20);
    expect(tally.accepted).toBeLessThan(tally.inputs * 0.95);
  },
);
