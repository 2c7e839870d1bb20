import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { sha256 } from "../../../model/digest.ts";
import { MirrorDirectory, unlessGone } from "./mirror-directory.ts";

/** A mirror that was used this recently may still be read by a deploy, in any process. */
const inUseMs = 60_000;

/** The git mirrors in one cache directory, which any number of processes may use and trim at once. */
export class MirrorCache {
  readonly #path: string;
  /** By path, so that an idle mirror is not looked through again. */
  #measured = new Map<string, { usedAt: number; bytes: number }>();

  constructor(cacheDirectory: string) {
    this.#path = join(cacheDirectory, "git");
  }

  directoryOf(url: string): MirrorDirectory {
    return new MirrorDirectory(join(this.#path, sha256(url).slice(0, 32)));
  }

  /**
   * Removes what killed processes left, and then the mirrors that were used longest ago, until the rest take at most
   * `limitBytes`. Gives what they take, which is more only if that much is in use.
   */
  async trim(limitBytes: number): Promise<number> {
    const measured = new Map<string, { usedAt: number; bytes: number }>();
    for (const name of (await unlessGone(readdir(this.#path))) ?? []) {
      const [, hash, suffix] = /^([\da-f]{32})(\..+)?$/.exec(name) ?? [];
      if (!hash) continue;
      const mirror = new MirrorDirectory(join(this.#path, name));
      const usedAt = await mirror.usedAt();
      const known = this.#measured.get(mirror.path);
      if (usedAt === undefined) continue;
      if (suffix) {
        // It was being created or discarded.
        if (isIdle(usedAt)) await mirror.erase();
      } else if (known?.usedAt === usedAt && !(await mirror.isMarked())) {
        measured.set(mirror.path, known);
      } else {
        await mirror.removeLeftovers();
        measured.set(mirror.path, { usedAt, bytes: await mirror.bytes() });
      }
    }
    this.#measured = measured;

    let total = [...measured.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [path, { bytes }] of [...measured].sort(([, a], [, b]) => a.usedAt - b.usedAt)) {
      if (total <= limitBytes) break;
      const mirror = new MirrorDirectory(path);
      if (!isIdle((await mirror.usedAt()) ?? 0)) continue;
      await mirror.discard();
      total -= bytes;
    }
    return total;
  }
}

function isIdle(usedAt: number): boolean {
  return Date.now() - usedAt > inUseMs;
}
