import { delimiter } from "node:path";
import { execa } from "execa";
import which from "which";
import { PermanentError } from "../model/errors.ts";

export interface RunOptions {
  cwd?: string;
  /** The whole environment besides `PATH`: nothing is inherited. */
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
  timeoutMs: number;
  maxOutputBytes?: number;
  signal?: AbortSignal | undefined;
}

export interface RunResult {
  ending: "success" | "failure" | "timeout" | "overflow";
  stdout: Buffer;
  stderr: string;
}

const defaultMaxOutputBytes = 256 * 2 ** 20;

/** The programs that Towline runs: those on `PATH`, then those that `towline tools install` added. */
export class Programs {
  readonly path: string;

  constructor(toolDirectories: readonly string[] = []) {
    this.path = [process.env.PATH, ...toolDirectories].filter(Boolean).join(delimiter);
  }

  async find(name: string): Promise<string | undefined> {
    return (await which(name, { path: this.path, nothrow: true })) ?? undefined;
  }

  async locate(name: string): Promise<string> {
    const file = await this.find(name);
    if (file) return file;
    throw new PermanentError(`${name} is not installed. Put it on PATH, or run "towline tools install".`);
  }

  /** Runs without a shell. How it ended is the caller's to explain; only an abort throws. */
  async run(name: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    const result = await execa(await this.locate(name), args, {
      cwd: options.cwd,
      env: { PATH: this.path, ...options.env },
      extendEnv: false,
      input: options.input ?? "",
      encoding: "buffer",
      stripFinalNewline: false,
      timeout: options.timeoutMs,
      maxBuffer: options.maxOutputBytes ?? defaultMaxOutputBytes,
      cancelSignal: options.signal,
      reject: false,
    });
    options.signal?.throwIfAborted();
    const failure = result.timedOut ? "timeout" : result.isMaxBuffer ? "overflow" : "failure";
    return {
      ending: result.failed ? failure : "success",
      stdout: Buffer.from(result.stdout),
      stderr: Buffer.from(result.stderr).toString().trim(),
    };
  }
}
