import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { messageOf } from "../../src/model/errors.ts";
import { toolDirectories } from "../../src/programs/directories.ts";
import { Programs } from "../../src/programs/programs.ts";
import { startSandbox } from "../../src/sandbox/sandbox.ts";
import { Dice } from "./dice.ts";
import { formatReport, passes, type Report } from "./report.ts";
import { resumption } from "./resume.ts";
import { type Size, storm } from "./storm.ts";

const sizes: Record<"full" | "short", Size> = {
  full: {
    deploys: 300,
    lanes: 30,
    workersPerPool: 3,
    rounds: 4,
    lockMs: 4000,
    timeouts: true,
    promotesUnderFire: true,
  },
  short: {
    deploys: 20,
    lanes: 6,
    workersPerPool: 2,
    rounds: 1,
    lockMs: 2000,
    timeouts: false,
    promotesUnderFire: false,
  },
};

const deploysPerRound = 500;

function scaled(size: Size, flag: string | undefined): Size {
  if (flag === undefined) return size;
  if (!/^[1-9]\d*$/.test(flag)) throw new Error(`--deploys takes a whole number above 0, not "${flag}".`);
  const deploys = Number(flag);
  return { ...size, deploys, rounds: Math.max(size.rounds, Math.round(deploys / deploysPerRound)) };
}

const RunningSandbox = z.object({ kubeconfig: z.string(), registry: z.string(), auditLog: z.string() });

type OnClose = (cleanup: () => unknown) => void;

async function tidily<T>(work: (onClose: OnClose) => Promise<T>): Promise<T> {
  const cleanups: (() => unknown)[] = [];
  try {
    return await work((cleanup) => void cleanups.push(cleanup));
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

async function main(onClose: OnClose): Promise<boolean> {
  const { values } = parseArgs({
    options: {
      seed: { type: "string", default: "1" },
      deploys: { type: "string" },
      short: { type: "boolean", default: false },
      "without-fencing": { type: "boolean", default: false },
      "without-stamps": { type: "boolean", default: false },
      "without-writer": { type: "boolean", default: false },
      "without-suspension": { type: "boolean", default: false },
      sandbox: { type: "string" },
    },
  });
  const size = scaled(sizes[values.short ? "short" : "full"], values.deploys);
  const programs = new Programs(toolDirectories());
  const ownSandbox = async (): Promise<unknown> => {
    const { addresses, stop } = await startSandbox(programs);
    onClose(stop);
    return addresses;
  };
  const sandbox = RunningSandbox.parse(
    values.sandbox ? JSON.parse(await readFile(values.sandbox, "utf8")) : await ownSandbox(),
  );
  const root = await mkdtemp(join(tmpdir(), "towline-chaos-"));
  const preconditions = !values["without-fencing"];
  const fencing = {
    preconditions,
    stamps: preconditions && !values["without-stamps"],
    writer: !values["without-writer"],
    suspension: !values["without-suspension"],
  };
  const options = { dice: new Dice(values.seed), programs, sandbox, fencing };
  console.error(`Seed ${values.seed}. Logs are in ${root}, and stay if a check fails.`);

  const reports: Report[] = [
    await tidily((onClose) => storm({ ...options, ...size, directory: join(root, "storm"), onClose })),
  ];
  if (!values.short && reports.every(passes))
    reports.push(
      await tidily((onClose) => resumption({ ...options, directory: join(root, "resume"), onClose })),
    );
  console.log(reports.map(formatReport).join("\n\n"));
  if (!reports.every(passes)) return false;
  await rm(root, { recursive: true, force: true });
  return true;
}

const passed = await tidily(main).catch((error) => console.error(messageOf(error)));
// A run that gave up may leave faults waiting for their moment.
process.exit(passed ? 0 : 1);
