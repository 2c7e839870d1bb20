import { realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { messageOf, PermanentError } from "../../model/errors.ts";

/** Leaves the file either as it was or complete. A new file is private, since it may hold Secrets. */
export async function writeWhole(file: string, content: string): Promise<void> {
  const existing = await stat(file).catch(() => undefined);
  const destination = existing?.isFile() ? await realpath(file) : file;
  const draft = `${destination}.${process.pid}.tmp`;
  try {
    // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
    if (existing && !existing.isFile()) return await writeFile(file, content);
    await writeFile(draft, content, { mode: existing?.mode ?? 0o600, flag: "wx" });
    await rename(draft, destination);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw new PermanentError(`Cannot write ${file}: ${messageOf(error).replace(/, \w+ '.*/s, "")}.`);
  }
}
