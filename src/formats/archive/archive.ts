import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { Parser } from "tar/parse";
import type { ReadEntry } from "tar/read-entry";
import { messageOf } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { type ArchiveLimits, ArchiveTree, ArchiveUsage, archiveError } from "./tree.ts";

export type { ArchiveLimits };

/** A header, a long name and padding. */
const overheadPerEntry = 2048;

/**
 * The files of a tar or tar.gz. A link within it becomes a copy of what it leads to.
 * `name` begins every refusal.
 */
export async function readArchive(bytes: Buffer, name: string, limits: ArchiveLimits): Promise<FileSet> {
  const tree = await readTree(bytes, name, new ArchiveUsage(limits));
  return tree.files(new ArchiveUsage(limits));
}

export function isArchive(bytes: Buffer): boolean {
  return isGzip(bytes) || isZstd(bytes) || /^ustar[\0 ]/.test(bytes.toString("latin1", 257, 263));
}

/** The files within the one directory that holds them all, as in a packaged chart. Else nothing. */
export function withinLoneDirectory(files: FileSet): FileSet | undefined {
  // macOS's tar puts a file of attributes beside each entry.
  const paths = [...files].filter(([path]) => !path.startsWith("._"));
  const prefix = paths[0]?.[0].match(/^[^/]+\//)?.[0];
  if (!prefix || !paths.every(([path]) => path.startsWith(prefix))) return undefined;
  return new Map(paths.map(([path, content]) => [path.slice(prefix.length), content]));
}

export async function readTree(bytes: Buffer, name: string, usage: ArchiveUsage): Promise<ArchiveTree> {
  const tar = isGzip(bytes) ? await inflate(bytes, name, usage) : bytes;
  if (isZstd(tar)) throw archiveError(name, "is compressed with zstd, and Towline reads only gzip");
  // The parser would inflate a second wrapping by itself, past our limit.
  if (isGzip(tar)) throw archiveError(name, "is compressed twice");

  const tree = new ArchiveTree(name, usage);
  const parser = new Parser({ strict: true });
  let entries = 0;
  let closed = false;
  parser.on("entry", (entry: ReadEntry) => {
    entries++;
    usage.count(name, entry.size);
    const chunks: Buffer[] = [];
    entry.on("end", () => add(tree, entry, Buffer.concat(chunks)));
    entry.on("data", (chunk) => chunks.push(chunk));
    entry.resume();
  });
  parser.on("ignoredEntry", ({ path, type }: ReadEntry) => {
    throw archiveError(
      name,
      `holds ${JSON.stringify(path)}, an entry of a type that cannot be read (${type})`,
    );
  });
  parser.on("nullBlock", () => {
    closed = true;
  });
  parser.on("error", (error: Error) => {
    // Images have layers with no entry, which the parser objects to.
    if (entries === 0 && closed && tar.every((byte) => byte === 0)) return;
    if (entries === 0) throw archiveError(name, "is not a tar or tar.gz archive");
    throw archiveError(
      name,
      /truncated/i.test(error.message) ? "is cut short" : `is damaged (${error.message})`,
    );
  });
  // Given a whole plain tar, the parser calls every listener before it returns.
  parser.end(tar);
  if (!closed) throw archiveError(name, entries === 0 ? "is not a tar or tar.gz archive" : "is cut short");
  return tree;
}

function add(tree: ArchiveTree, { type, path, linkpath = "" }: ReadEntry, content: Buffer): void {
  if (type === "Directory") tree.add(path, new Map());
  else if (type === "SymbolicLink") tree.add(path, linkpath);
  else if (type === "Link") tree.addHardLink(path, linkpath);
  else if (type === "File" || type === "OldFile" || type === "ContiguousFile") tree.add(path, content);
}

async function inflate(bytes: Buffer, name: string, usage: ArchiveUsage): Promise<Buffer> {
  const maxOutputLength = usage.limits.bytes + (usage.limits.files + 10) * overheadPerEntry;
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength, chunkSize: 2 ** 18 });
  } catch (error) {
    const code = error instanceof Error && "code" in error ? error.code : undefined;
    if (code === "ERR_BUFFER_TOO_LARGE") throw usage.tooLarge(name);
    throw archiveError(name, code === "Z_BUF_ERROR" ? "is cut short" : `is damaged (${messageOf(error)})`);
  }
}

function isGzip(bytes: Buffer): boolean {
  return bytes.toString("hex", 0, 2) === "1f8b";
}

function isZstd(bytes: Buffer): boolean {
  return bytes.toString("hex", 0, 4) === "28b52ffd";
}
