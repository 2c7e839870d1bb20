import { copyFileSync, mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import type { Round, Tally } from "./loop.ts";

export interface Campaign extends Partial<Pick<Round, "maxProcessorMs" | "maxMiB">> {
  name: string;
  /** A module that imports or defines `target`. */
  source: string;
  seed: number;
  /** Absent for the quick run. */
  seconds?: number;
  /** Where the inputs of findings are saved. */
  saveIn: string;
}

const maxFindings = 20;

/** Fuzzes one target. A finding ends its process, and a long run then goes on with the next seed. */
export async function runCampaign({ name, source, seed: first, seconds, saveIn, ...limits }: Campaign) {
  const directory = mkdtempSync(join(tmpdir(), "fuzz-"));
  const [program, inputFile, tallyFile] = ["loop.cjs", "input", "tally"].map((file) => join(directory, file));
  await build({
    stdin: {
      contents: `${source}; import { fuzz } from "./loop.ts"; fuzz(target, JSON.parse(process.argv[2]));`,
      resolveDir: import.meta.dirname,
    },
    outfile: program,
    bundle: true,
    platform: "node",
    // As in the executable.
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
  });

  const until = seconds && Date.now() + seconds * 1000;
  const total: Tally = { inputs: 0, accepted: 0, processorMs: 0 };
  const findings: { input: string; reason: string }[] = [];
  for (let seed = first; ; seed++) {
    const round: Round = {
      seed,
      until,
      inputFile,
      tallyFile,
      maxProcessorMs: 10_000,
      maxMiB: 1536,
      ...limits,
    };
    const { failed, stderr } = await execa(process.execPath, [program, JSON.stringify(round)], {
      reject: false,
    });
    const tally = JSON.parse(readFileSync(tallyFile, "utf8"));
    for (const key of Object.keys(total)) total[key] += tally[key];
    if (!failed) break;
    const input = join(saveIn, `${name}-${seed}-${tally.inputs}`);
    mkdirSync(saveIn, { recursive: true });
    copyFileSync(inputFile, input);
    findings.push({ input, reason: stderr.slice(0, 1500) });
    if (!until || findings.length === maxFindings) break;
  }
  return { ...total, findings };
}
