import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** One line of the report: two figures from the same run, or one on its own. */
export interface Row {
  work: string;
  figure: number;
  unit: string;
  beside?: { what: string; figure: number };
}

export async function time(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** What a process has used so far. It is read from Linux's /proc, and is NaN elsewhere. */
export async function processorMs(pid: number | undefined): Promise<number> {
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  const fields = stat.split(") ")[1]?.split(" ") ?? [];
  // User and system time, in hundredths of a second.
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

export function median(figures: readonly number[]): number {
  return figures.toSorted((a, b) => a - b)[Math.floor(figures.length / 2)] ?? Number.NaN;
}

export interface Repetition {
  runs: number;
  /** Untimed runs that come first. */
  warmUps?: number;
  /** Untimed, before each run. */
  prepare?(): Promise<unknown>;
}

/** The median time. A pause before each run lets the cluster's controllers finish with the last one. */
export async function medianTime(
  work: () => Promise<unknown>,
  { runs, warmUps = 1, prepare }: Repetition,
): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < warmUps + runs; run++) {
    await prepare?.();
    await sleep(400);
    times.push(await time(work));
  }
  return median(times.slice(warmUps));
}

export function formatRow({ work, figure, unit, beside }: Row): string {
  const show = (value: number): string =>
    `${value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 })} ${unit}`.trim();
  const comparison = beside
    ? [`${beside.what}: ${show(beside.figure)}`, (beside.figure / figure).toFixed(2)]
    : ["", ""];
  return `| ${[work, show(figure), ...comparison].join(" | ")} |`;
}

export const tableHead = "| Work | Towline | Beside | Beside ÷ Towline |\n|---|---|---|---|";
