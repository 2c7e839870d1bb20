import { type Deploy, isFinal, type LogLine } from "../../model/deploy.ts";
import type { StageName } from "../../model/kinds.ts";
import { countStates, laneOf, logLine, onlyReads, stagesOf } from "./deploys.ts";
import type { Terminal } from "./terminal.ts";
import { duration, type Line, oneLine, type Span, styled, table } from "./text.ts";

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const frameMs = 100;
const mostRows = 12;

/** Shows deploys as they run: lines that change on a terminal, and a line for each event elsewhere. */
export class Progress {
  readonly #terminal: Terminal;
  readonly #deploys = new Map<string, Deploy>();
  readonly #timer: NodeJS.Timeout | undefined;
  /** A wait is told once, however often its stage looks again. */
  readonly #lastWaits = new Map<string, string>();

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    if (terminal.live) {
      let tick = 0;
      this.#timer = setInterval(() => {
        terminal.showLive(frameOf([...this.#deploys.values()], process.stderr.rows || 24, tick++));
      }, frameMs);
    }
  }

  update(deploy: Deploy): void {
    const known = this.#deploys.get(deploy.id);
    const before = known ?? { ...deploy, stages: {}, warnings: [] };
    this.#deploys.set(deploy.id, deploy);
    for (const warning of deploy.warnings.filter((warning) => !before.warnings.includes(warning))) {
      this.#terminal.warn(`${laneOf(deploy)}: ${warning}`);
    }
    if (this.#terminal.live) return;
    const finished = stagesOf(deploy).filter((stage) => isDone(deploy, stage) && !isDone(before, stage));
    const steps = finished.map((stage) => `${stage} done (${costOf(deploy, stage)})`);
    if (!known) steps.unshift(`${deploy.kind} ${deploy.id} queued`);
    // A command that only reads speaks of nothing but waits and warnings.
    const news = onlyReads(deploy) ? [] : steps;
    if (deploy.waitingFor && deploy.waitingFor !== this.#lastWaits.get(deploy.id)) {
      this.#lastWaits.set(deploy.id, deploy.waitingFor);
      news.push(`waiting for ${deploy.waitingFor}`);
    }
    for (const text of news) this.#terminal.note(`${laneOf(deploy)}: ${text}`);
  }

  log(id: string, line: LogLine): void {
    const deploy = this.#deploys.get(id);
    if (deploy) this.#terminal.note([`${laneOf(deploy)}: `, ...logLine(line)]);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#terminal.showLive([]);
    const deploys = [...this.#deploys.values()];
    if (this.#terminal.live && !deploys.every(onlyReads) && deploys.length <= mostRows) {
      this.#terminal.note(...table(deploys.map((deploy) => rowOf(deploy, "-"))));
    }
  }
}

/** Fits the screen, since lines that scroll off it cannot be erased. Deploys at work come first then. */
export function frameOf(deploys: readonly Deploy[], screenRows: number, tick: number): Line[] {
  const room = Math.max(0, Math.min(mostRows, Math.floor((screenRows - 2) / 2)));
  const fits = deploys.length <= room;
  const active = (["running", "waiting", "queued"] as const).flatMap((state) =>
    deploys.filter((deploy) => deploy.state === state),
  );
  const shown = fits ? deploys : active.slice(0, room);
  const rows = table(shown.map((deploy) => rowOf(deploy, spinner.charAt(tick % spinner.length))));
  const lines = rows.flatMap((row, index): Line[] => {
    const reason = shown[index]?.waitingFor;
    return reason ? [row, [styled("dim", `  waiting for ${oneLine(reason)}`)]] : [row];
  });
  return fits ? lines : [...lines, countStates(deploys)];
}

function rowOf(deploy: Deploy, busyMark: string): Span[] {
  const cells = stagesOf(deploy).map((stage) => {
    if (deploy.error?.stage === stage) return styled("red", `✗ ${stage}`);
    if (isDone(deploy, stage)) return styled("green", `✓ ${stage} ${costOf(deploy, stage)}`);
    const isCurrent = deploy.stage === stage && !isFinal(deploy.state) && deploy.state !== "queued";
    return isCurrent ? styled("cyan", `${busyMark} ${stage}`) : styled("dim", `· ${stage}`);
  });
  return [styled("bold", laneOf(deploy)), ...cells];
}

function isDone(deploy: Deploy, stage: StageName): boolean {
  return deploy.stages[stage]?.finishedAt !== undefined && deploy.error?.stage !== stage;
}

export function costOf(deploy: Deploy, stage: StageName): string {
  const { cached, ms = 0, attempts = 1 } = deploy.stages[stage] ?? {};
  return (cached ? "cached" : duration(ms)) + (attempts > 1 ? `, ${attempts} attempts` : "");
}
