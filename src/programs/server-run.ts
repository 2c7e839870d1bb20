import { execFile, spawn } from "node:child_process";
import { closeSync, constants, existsSync, openSync, readSync } from "node:fs";
import { mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";

// Reading `users` ends when its last writer is gone. Unlinking it shuts the door, and the second read
// waits for anyone who slipped in just before.
const supervisor = `
  (exec 4<&-; read -r _ <&3; command -p rm -f "$USERS"; read -r _ <&3; kill -s TERM 0) &
  exec "$@" 3<&-`;

/**
 * One run of a server that unrelated processes share, and that stops when the last of them is gone.
 *
 * It is a directory with two named pipes, because the kernel counts a pipe's open ends and no crash can
 * falsify that count. The server holds `alive` open for reading; each user holds `users` open for writing.
 */
export class ServerRun {
  readonly #alive: string;
  readonly #users: string;

  constructor(readonly directory: string) {
    this.#alive = join(directory, "alive");
    this.#users = join(directory, "users");
  }

  /** The runs under `runs` that are starting, serving or stopping. What dead ones left is removed. */
  static async living(runs: string): Promise<ServerRun[]> {
    const living: ServerRun[] = [];
    for (const name of await readdir(runs)) {
      const run = new ServerRun(join(runs, name));
      if (run.isAlive()) living.push(run);
      else await run.remove();
    }
    return living;
  }

  /**
   * Starts the only run under `runs`, and joins it. Each contender announces itself before it looks for
   * others, so two can never both go ahead. Both may withdraw, which gives `undefined`.
   */
  static async start(
    runs: string,
    log: string,
    command: (run: ServerRun) => string[],
  ): Promise<{ run: ServerRun; seat: number } | undefined> {
    const draft = new ServerRun(await mkdtemp(join(dirname(runs), "run-")));
    await promisify(execFile)("/bin/sh", ["-c", "command -p mkfifo alive users"], { cwd: draft.directory });
    const alive = openSync(draft.#alive, constants.O_RDONLY | constants.O_NONBLOCK);
    const seat = openSync(draft.#users, constants.O_RDWR);
    const users = openSync(draft.#users, constants.O_RDONLY);
    const unneeded = new Set([alive, seat, users]);
    try {
      const run = new ServerRun(join(runs, basename(draft.directory)));
      await rename(draft.directory, run.directory);
      if ((await ServerRun.living(runs)).length > 1) return undefined;
      const output = openSync(log, "w");
      unneeded.add(output);
      // In a session of its own, the server outlives a Ctrl-C long enough for its users to finish.
      spawn("/bin/sh", ["-c", supervisor, "sh", ...command(run)], {
        detached: true,
        env: { USERS: run.#users },
        stdio: ["ignore", output, output, users, alive],
      }).unref();
      unneeded.delete(seat);
      return { run, seat };
    } finally {
      for (const descriptor of unneeded) closeSync(descriptor);
    }
  }

  isAlive(): boolean {
    const probe = openPipe(this.#alive, constants.O_WRONLY);
    if (probe !== undefined) closeSync(probe);
    return probe !== undefined;
  }

  /** A descriptor that keeps the server up until it is closed, or `undefined` if the server is stopping. */
  join(): number | undefined {
    const seat = openPipe(this.#users, constants.O_WRONLY);
    if (seat === undefined || existsSync(this.#users)) return seat;
    closeSync(seat);
    return undefined;
  }

  hasUsers(): boolean {
    const probe = openPipe(this.#users, constants.O_RDONLY);
    if (probe === undefined) return false;
    try {
      return readSync(probe, Buffer.alloc(1)) > 0;
    } catch (error) {
      if (hasCode(error, "EAGAIN")) return true;
      throw error;
    } finally {
      closeSync(probe);
    }
  }

  async remove(): Promise<void> {
    await rm(this.directory, { recursive: true, force: true });
  }
}

/** `undefined` if the pipe is gone or, when opening it for writing, has no reader. */
function openPipe(path: string, access: number): number | undefined {
  try {
    return openSync(path, access | constants.O_NONBLOCK);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENXIO", "ENOTDIR")) return undefined;
    throw error;
  }
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
