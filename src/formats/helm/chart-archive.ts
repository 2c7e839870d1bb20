import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { type ArchiveLimits, readArchive, withinLoneDirectory } from "../archive/archive.ts";

export async function unpackChart(bytes: Buffer, name: string, limits: ArchiveLimits): Promise<FileSet> {
  const files = withinLoneDirectory(await readArchive(bytes, name, limits));
  if (files?.has("Chart.yaml")) return files;
  throw new PermanentError(`${name} is not a packaged chart. Make it with "helm package".`);
}
