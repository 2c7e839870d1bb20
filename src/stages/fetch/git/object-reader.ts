import { type ChildProcessByStdio, spawn } from "node:child_process";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";

export interface GitObject {
  id: string;
  /** Absent if it is longer than was asked for. */
  content: Buffer | undefined;
}

interface Request {
  maxBytes: number;
  answer(object: GitObject | undefined): void;
}

/** An object whose bytes are still arriving. */
interface Arriving {
  object: GitObject;
  size: number;
  received: number;
}

/** Long enough to serve a burst of deploys with one process. */
const idleMs = 2000;

/** One `git cat-file --batch`, which answers any number of requests in order and ends when they stop coming. */
export class ObjectReader {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #requests: Request[] = [];
  readonly #idle = setTimeout(() => this.#requests.length === 0 && this.close(), idleMs).unref();
  #header = "";
  #arriving: Arriving | undefined;
  #open = true;

  constructor(git: string, gitDirectory: string) {
    this.#child = spawn(git, ["--git-dir", gitDirectory, "cat-file", "--batch"], {
      // With no protocol allowed, a partial clone cannot make git fetch, or run what its config names.
      env: { GIT_NO_REPLACE_OBJECTS: "1", GIT_ALLOW_PROTOCOL: "none", GIT_CONFIG_NOSYSTEM: "1" },
      stdio: ["pipe", "pipe", "ignore"],
      // Ctrl-C must not look like a damaged repository. It ends with its input, and so with this process.
      detached: true,
    });
    const end = (): void => {
      this.#open = false;
      for (const request of this.#requests.splice(0)) request.answer(undefined);
    };
    this.#child.on("error", end).unref();
    this.#child.stdin.on("error", () => {});
    this.#child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk)).on("close", end);
  }

  get open(): boolean {
    return this.#open;
  }

  /** Nothing if `name` is no one object's, or git cannot read it. */
  read(name: string, maxBytes: number): Promise<GitObject | undefined> {
    return new Promise((answer) => {
      this.#requests.push({ maxBytes, answer });
      this.#keepProcessAlive();
      this.#child.stdin.write(`${name}\n`);
    });
  }

  /** Requests that were already made are still answered. */
  close(): void {
    this.#open = false;
    this.#child.stdin.end();
  }

  #receive(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      at = this.#arriving ? this.#receiveContent(this.#arriving, chunk, at) : this.#receiveHeader(chunk, at);
    }
  }

  #receiveHeader(chunk: Buffer, at: number): number {
    const end = chunk.indexOf("\n", at);
    this.#header += chunk.toString("latin1", at, end < 0 ? undefined : end);
    if (end < 0) return chunk.length;
    const [, id, digits] = /^([\da-f]+) \w+ (\d+)$/.exec(this.#header) ?? [];
    this.#header = "";
    if (id === undefined) this.#answer(undefined);
    else {
      const size = Number(digits);
      const content = size > (this.#requests[0]?.maxBytes ?? 0) ? undefined : Buffer.allocUnsafeSlow(size);
      this.#arriving = { object: { id, content }, size, received: 0 };
    }
    return end + 1;
  }

  #receiveContent(arriving: Arriving, chunk: Buffer, at: number): number {
    const { object, size, received } = arriving;
    // A newline follows the content.
    const end = Math.min(chunk.length, at + size + 1 - received);
    if (object.content && received < size) chunk.copy(object.content, received, at, end);
    arriving.received += end - at;
    if (arriving.received > size) this.#answer(object);
    return end;
  }

  #answer(object: GitObject | undefined): void {
    this.#arriving = undefined;
    this.#requests.shift()?.answer(object);
    this.#idle.refresh();
    this.#keepProcessAlive();
  }

  /** Only while an answer is due. */
  #keepProcessAlive(): void {
    const { stdout } = this.#child;
    if (stdout instanceof Socket) stdout[this.#requests.length > 0 ? "ref" : "unref"]();
  }
}
