import { type ChildProcess, spawn } from "node:child_process";
import type { Writable } from "node:stream";

// Each line lists the groups that are running. Input ends however this process does, by SIGKILL too.
const watchdog = `while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups`;

/** Signals a child that was spawned `detached`, and all that it started. */
export function signalGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (child.pid) process.kill(-child.pid, signal);
  } catch {
    // It has ended already.
  }
}

/**
 * Ends detached children when this process ends, since Ctrl-C does not reach them. One watchdog serves all
 * of them, so that each costs two writes to a pipe rather than a process.
 */
export class ProcessGroups {
  readonly #running = new Set<number>();
  #watchdog: Writable | undefined;

  tether(child: ChildProcess): void {
    const { pid } = child;
    if (pid === undefined) return;
    this.#running.add(pid);
    this.#report();
    child.once("close", () => {
      this.#running.delete(pid);
      this.#report();
    });
  }

  #report(): void {
    if (!this.#watchdog?.writable) this.#watchdog = startWatchdog();
    this.#watchdog?.write(`${[...this.#running].map((pid) => -pid).join(" ")}\n`);
  }
}

/** If it cannot start or is killed, the next report starts another. */
function startWatchdog(): Writable | undefined {
  const child = spawn("/bin/sh", ["-c", watchdog], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  child.on("error", () => {}).unref();
  return child.stdin?.on("error", () => {});
}
