import { stat } from "node:fs/promises";
import { hostname } from "node:os";
import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import type { Services } from "../stage.ts";

/** A version manager's shim stays the same file when the program behind it changes. */
const ttlMs = 10 * 60_000;

/** What a program prints for `args`, remembered so that a cached render starts no process. */
export async function programVersion(
  { programs, cache }: Services,
  name: string,
  args: readonly string[],
): Promise<string> {
  const file = await programs.locate(name);
  const { size, ctimeMs } = await stat(file);
  const entry = {
    kind: "program-version",
    key: [hostname(), file, size, ctimeMs],
    schema: z.string(),
    ttlMs,
  };
  const known = await cache.get(entry);
  if (known !== undefined) return known;
  const { ending, stdout, stderr } = await programs.run(name, args, { timeoutMs: 30_000 });
  if (ending !== "success") {
    throw new PermanentError(
      `"${file} ${args.join(" ")}" failed: ${stderr || ending}. Check that ${name} works.`,
    );
  }
  const version = stdout.toString().trim();
  await cache.set(entry, version);
  return version;
}
