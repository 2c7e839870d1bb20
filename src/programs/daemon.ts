import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { PermanentError } from "../model/errors.ts";

// Our end of standard input closes however this process ends, by SIGKILL too. The subshell then takes
// the server down, so that none is ever left behind.
const tether = `exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&- </dev/null`;

const startTimeoutMs = 120_000;

/** A server whose data is disposable, and which lives no longer than this process. */
export class Daemon {
  readonly name: string;
  readonly exited: Promise<void>;
  readonly #log: string;
  readonly #cutTether: () => void;
  #running = true;

  constructor(
    file: string,
    args: readonly string[],
    log: string,
    { name = basename(file), env = {} }: { name?: string; env?: Record<string, string> } = {},
  ) {
    this.name = name;
    this.#log = log;
    const output = openSync(log, "w");
    // A process group of its own keeps Ctrl-C away, so that the owner decides when it stops.
    const child = spawn("/bin/sh", ["-c", tether, "sh", file, ...args], {
      detached: true,
      env,
      stdio: ["pipe", output, output],
    });
    closeSync(output);
    this.#cutTether = (): void => void child.stdin?.destroy();
    this.exited = new Promise((resolve) => {
      const end = (): void => {
        this.#running = false;
        resolve();
      };
      child.once("exit", end).once("error", end);
    });
  }

  /** Waits until `probe` resolves to true. A probe that rejects counts as "not yet". */
  async ready(probe: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + startTimeoutMs;
    while (!(await probe().catch(() => false))) {
      signal?.throwIfAborted();
      if (!this.#running) throw await this.failure("stopped while starting");
      if (Date.now() > deadline) throw await this.failure(`was not ready after ${startTimeoutMs / 1000}s`);
      await delay(50);
    }
  }

  async failure(what: string): Promise<PermanentError> {
    return new PermanentError(`${this.name} ${what}. Its log ends:\n${await logTail(this.#log)}`);
  }

  async stop(): Promise<void> {
    this.#cutTether();
    await this.exited;
  }
}

export async function logTail(file: string): Promise<string> {
  return (await readFile(file, "utf8")).trimEnd().split("\n").slice(-5).join("\n");
}
