import { readFile } from "node:fs/promises";
import { messageOf, UsageError } from "../model/errors.ts";

/** Reads the files that a client is built from, and can tell later whether any has changed. */
export class ReadFiles {
  readonly #seen = new Map<string, string | undefined>();

  async optional(path: string, what: string): Promise<string | undefined> {
    const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return undefined;
      throw new UsageError(`The ${what} ${path} cannot be read: ${messageOf(error)}`);
    });
    this.#seen.set(path, text);
    return text;
  }

  async required(path: string, what: string): Promise<string> {
    const text = await this.optional(path, what);
    if (text === undefined) throw new UsageError(`The ${what} ${path} does not exist.`);
    return text;
  }

  async unchanged(): Promise<boolean> {
    const checks = [...this.#seen].map(
      async ([path, text]) => text === (await readFile(path, "utf8").catch(() => undefined)),
    );
    return (await Promise.all(checks)).every(Boolean);
  }
}
