import { type Deploy, isFinal, type LogLine } from "../../model/deploy.ts";
import type { StageName } from "../../model/kinds.ts";
import { isOver, type Rollout } from "../../model/rollout.ts";
import { awaitsApproval, howToAnswer } from "./approvals.ts";
import { countStates, laneOf, logLine, onlyReads, stagesOf, waitOf } from "./deploys.ts";
import { briefRolloutLines, newsOf } from "./rollouts.ts";
import type { Terminal } from "./terminal.ts";
import { duration, type Line, oneLine, type Span, styled, table } from "./text.ts";

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const frameMs = 100;
const mostRows = 12;
const mostRollouts = 4;

/** Shows deploys as they run: lines that change on a terminal, and a line for each event elsewhere. */
export class Progress {
  readonly #terminal: Terminal;
  readonly #deploys = new Map<string, Deploy>();
  readonly #timer: NodeJS.Timeout | undefined;
  /** A wait is told once, however often its stage looks again. */
  readonly #lastWaits = new Map<string, string>();
  /** What has been told of each rollout, and the deploys whose approvers have been told how to answer. */
  readonly #told = new Set<string>();
  readonly #rollouts = new Map<string, Rollout>();

  constructor(
    terminal: Terminal,
    private readonly dashboard?: string,
  ) {
    this.#terminal = terminal;
    if (terminal.live) {
      let tick = 0;
      this.#timer = setInterval(() => {
        const running = [...this.#rollouts.values()].filter((rollout) => !isOver(rollout));
        const rollouts = running
          .slice(0, mostRollouts)
          .flatMap((one) => briefRolloutLines(one, Date.now()).slice(0, 1));
        const rows = (process.stderr.rows || 24) - rollouts.length;
        terminal.showLive([...rollouts, ...frameOf([...this.#deploys.values()], rows, tick++)]);
      }, frameMs);
    }
  }

  update(deploy: Deploy): void {
    const known = this.#deploys.get(deploy.id);
    this.#deploys.set(deploy.id, deploy);
    for (const warning of deploy.warnings.filter((warning) => !known?.warnings.includes(warning))) {
      this.#terminal.warn(`${laneOf(deploy)}: ${warning}`);
    }
    const news = this.#terminal.live ? [] : this.#eventsOf(deploy, known);
    if (awaitsApproval(deploy) && this.#isNew(deploy.id)) news.push(howToAnswer(deploy.id, this.dashboard));
    for (const text of news) this.#terminal.note(`${laneOf(deploy)}: ${text}`);
  }

  updateRollout(rollout: Rollout): void {
    this.#rollouts.set(rollout.id, rollout);
    if (this.#terminal.live) return;
    const news = newsOf(rollout).map((text) => `${rollout.app}: rollout ${rollout.id}: ${text}`);
    for (const line of news.filter((one) => this.#isNew(one))) this.#terminal.note(line);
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

  #eventsOf(deploy: Deploy, known: Deploy | undefined): string[] {
    const finished = stagesOf(deploy).filter(
      (stage) => isDone(deploy, stage) && !(known && isDone(known, stage)),
    );
    const steps = finished.map((stage) => `${stage} done (${costOf(deploy, stage)})`);
    if (!known) steps.unshift(`${deploy.kind} ${deploy.id} queued`);
    // A command that only reads speaks of nothing but waits and warnings.
    const events = onlyReads(deploy) ? [] : steps;
    const wait = waitOf(deploy);
    if (wait && wait !== this.#lastWaits.get(deploy.id)) {
      this.#lastWaits.set(deploy.id, wait);
      events.push(wait);
    }
    return events;
  }

  #isNew(key: string): boolean {
    return !this.#told.has(key) && !!this.#told.add(key);
  }
}

/** Fits the screen, since lines that scroll off it cannot be erased. Deploys at work come first then. */
export function frameOf(deploys: readonly Deploy[], screenRows: number, tick: number): Line[] {
  const room = Math.max(0, Math.min(mostRows, Math.floor((screenRows - 2) / 2)));
  const fits = deploys.length <= room;
  const active = (["running", "waiting", "queued"] as const).flatMap((state) =>
    deploys.filter((deploy) => deploy.state === state),
  );
  const awaitsItsStep = ({ hold }: Deploy): number => Number(hold?.on === "rollout");
  const shown = fits ? deploys : active.sort((a, b) => awaitsItsStep(a) - awaitsItsStep(b)).slice(0, room);
  const rows = table(shown.map((deploy) => rowOf(deploy, spinner.charAt(tick % spinner.length))));
  const lines = rows.flatMap((row, index): Line[] => {
    const wait = waitOf(shown[index] ?? {});
    return wait ? [row, [styled("dim", `  ${oneLine(wait)}`)]] : [row];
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
