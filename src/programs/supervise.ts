import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { residentBytes } from "./memory.ts";
import { signalGroup } from "./process-groups.ts";

export interface Limits {
  timeoutMs: number;
  /** For each of standard output and standard error. */
  maxOutputBytes?: number;
  /** For the child and its descendants together. */
  maxMemoryBytes?: number;
  signal?: AbortSignal | undefined;
}

export interface RunResult {
  ending: "success" | "failure" | "timeout" | "overflow" | "memory";
  stdout: Buffer;
  stderr: string;
}

const defaultMaxOutputBytes = 256 * 2 ** 20;
/** Between SIGTERM and SIGKILL, so that git can remove its lock files. */
const graceMs = 1000;
/** Memory is watched, since a resource limit either counts what Go only reserves or misses one large allocation. */
const memoryCheckMs = 25;

/** Collects a detached child's output. Past a limit, it ends the child with all that the child started. */
export async function supervise(child: ChildProcessWithoutNullStreams, limits: Limits): Promise<RunResult> {
  let cutShort: RunResult["ending"] | undefined;
  let grace: NodeJS.Timeout | undefined;
  const kill = (): void => {
    signalGroup(child, "SIGKILL");
    // A descendant that left the group may hold the pipes open.
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const stop = (ending: RunResult["ending"]): void => {
    if (cutShort) return;
    cutShort = ending;
    signalGroup(child, "SIGTERM");
    grace = setTimeout(kill, graceMs);
  };
  const maxBytes = limits.maxOutputBytes ?? defaultMaxOutputBytes;
  const stdout = collect(child.stdout, maxBytes, () => stop("overflow"));
  const stderr = collect(child.stderr, maxBytes, () => stop("overflow"));
  const deadline = setTimeout(() => stop("timeout"), limits.timeoutMs);
  const { maxMemoryBytes } = limits;
  const checkMemory = (): void => {
    if (!child.pid || !maxMemoryBytes || residentBytes(child.pid) <= maxMemoryBytes) return;
    cutShort ??= "memory";
    kill();
  };
  const memoryChecks = maxMemoryBytes ? setInterval(checkMemory, memoryCheckMs) : undefined;
  const abort = (): void => stop("failure");
  limits.signal?.addEventListener("abort", abort);
  try {
    const [status] = await once(child, "close");
    return {
      ending: cutShort ?? (status === 0 ? "success" : "failure"),
      stdout: Buffer.concat(stdout),
      stderr: Buffer.concat(stderr).toString().trim(),
    };
  } finally {
    clearTimeout(deadline);
    clearTimeout(grace);
    clearInterval(memoryChecks);
    limits.signal?.removeEventListener("abort", abort);
    if (cutShort) kill();
  }
}

function collect(stream: Readable, maxBytes: number, overflow: () => void): Buffer[] {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size > maxBytes) overflow();
    else chunks.push(chunk);
  });
  return chunks;
}
