import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Contents by relative path. `null` removes the file. */
export type Files = Record<string, string | Uint8Array | null>;

export async function writeFiles(directory: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    await mkdir(dirname(path), { recursive: true });
    await (content === null ? rm(path, { recursive: true }) : writeFile(path, content));
  }
}

/** A new directory, removed when the test file ends. */
export async function tempDirectory(files: Files = {}) {
  const directory = await mkdtemp(join(tmpdir(), "d-"));
  await writeFiles(directory, files);
  return directory;
}
