import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf, UsageError } from "../../model/errors.ts";

/** Reads the files that a client is built from, and can tell later whether any has changed. */
export class ReadFiles {
  readonly #seen = new Map<string, Buffer | undefined>();

  async optional(path: string, what: string): Promise<Buffer | undefined> {
    const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return undefined;
      throw new UsageError(`The ${what} ${path} cannot be read: ${messageOf(error)}`);
    });
    this.#seen.set(path, bytes);
    return bytes;
  }

  async required(path: string, what: string): Promise<Buffer> {
    const bytes = await this.optional(path, what);
    if (bytes === undefined) throw new UsageError(`The ${what} ${path} does not exist.`);
    return bytes;
  }

  async unchanged(): Promise<boolean> {
    const checks = [...this.#seen].map(async ([path, bytes]) =>
      isDeepStrictEqual(bytes, await readFile(path).catch(() => undefined)),
    );
    return (await Promise.all(checks)).every(Boolean);
  }
}
