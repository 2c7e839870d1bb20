import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";

export interface ArchiveLimits {
  /** Of all files together, once unpacked. */
  bytes: number;
  /** Directories and links count too. */
  files: number;
}

/** A file's content, a symbolic link's target, or a directory. */
type Node = Buffer | string | Directory;
type Directory = Map<string, Node>;

/** As on Linux. */
const longestPath = 4096;
const mostLinks = 40;
/** Each link may lead through 40 more, of 2,048 steps each. Real ones take a few. */
const mostLinkSteps = 2_000_000;

const whiteout = ".wh.";
const opaqueWhiteout = ".wh..wh..opq";

export function archiveError(name: string, fault: string): PermanentError {
  return new PermanentError(`${name} ${fault}. Pack and publish it again.`);
}

/** Counts unpacked bytes and files against the limits. All layers of an artifact count together. */
export class ArchiveUsage {
  #bytes = 0;
  #files = 0;
  #impliedDirectories = 0;

  constructor(readonly limits: ArchiveLimits) {}

  /** Counts one entry. */
  count(name: string, bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.limits.bytes) throw this.tooLarge(name);
    if (++this.#files > this.limits.files) throw past(name, `${this.limits.files} files`);
  }

  /** Counts a directory that only a longer path names. It may get an entry later, so it has a count of its own. */
  countImplied(name: string): void {
    if (++this.#impliedDirectories > this.limits.files) throw past(name, `${this.limits.files} files`);
  }

  tooLarge(name: string): PermanentError {
    return past(name, `${this.limits.bytes / 2 ** 20} MiB`);
  }
}

function past(name: string, limit: string): PermanentError {
  return new PermanentError(`${name} unpacks past the limit of ${limit}. Leave out what is not deployed.`);
}

/** What an archive holds, in memory. Nothing gets in that lies outside its folder. */
export class ArchiveTree {
  readonly #root: Directory = new Map();
  #linkSteps = 0;

  constructor(
    private readonly name: string,
    private readonly usage: ArchiveUsage,
  ) {}

  /** A later file or link replaces an earlier entry, as when tar unpacks. */
  add(path: string, node: Node): void {
    const steps = this.#steps(path, `holds ${quote(path)}, which escapes its folder`);
    const last = steps.pop();
    let directory = this.#root;
    for (const step of steps) {
      if (!directory.has(step)) this.usage.countImplied(this.name);
      const next = directory.get(step) ?? new Map();
      if (!(next instanceof Map))
        throw archiveError(this.name, `holds ${quote(path)} below ${quote(step)}, which is not a directory`);
      directory.set(step, next);
      directory = next;
    }
    if (last !== undefined && !(node instanceof Map && directory.has(last))) directory.set(last, node);
  }

  addHardLink(path: string, target: string): void {
    let node: Node | undefined = this.#root;
    for (const step of this.#steps(target, linkOut(path, target)))
      node = node instanceof Map ? node.get(step) : undefined;
    if (node === undefined || node instanceof Map)
      throw archiveError(this.name, `holds ${quote(path)}, a link to the missing file ${quote(target)}`);
    this.add(path, node);
  }

  /** Lays an image's layer over this one: its whiteouts remove what lies below. */
  cover(layer: ArchiveTree): void {
    cover(this.#root, layer.#root);
  }

  /**
   * The regular files, with a copy for each link. A link that leads nowhere is left out.
   * In an `image`, the folder is the root of a file system, so no link can lead out of it.
   */
  files(usage: ArchiveUsage, { image = false } = {}): FileSet {
    const files = new Map<string, Buffer>();
    const visit = (trail: Directory[], prefix: string, open: readonly Directory[]): void => {
      for (const [name, entry] of trail.at(-1) ?? []) {
        const path = prefix + name;
        const found = this.#follow(trail, entry, path, image);
        usage.count(this.name, Buffer.isBuffer(found) ? found.length : 0);
        if (path.length > longestPath) throw this.#tooLong(path);
        const directory = Array.isArray(found) ? found.at(-1) : undefined;
        if (Buffer.isBuffer(found)) files.set(path, found);
        else if (found && directory && !open.includes(directory))
          visit(found, `${path}/`, [...open, directory]);
      }
    };
    visit([this.#root], "", [this.#root]);
    return files;
  }

  /** A file's content, or the directories from the root down to the one that `entry` is or leads to. */
  #follow(from: Directory[], entry: Node, path: string, image: boolean): Buffer | Directory[] | undefined {
    const trail = [...from];
    /** Those that are still to be taken, with the next one last. */
    const steps: string[] = [];
    const outside = (): Error => archiveError(this.name, linkOut(path, String(entry)));
    let links = 0;
    for (let node: Node | undefined = entry; node !== undefined; ) {
      if (Buffer.isBuffer(node)) return steps.length === 0 ? node : undefined;
      if (node instanceof Map) trail.push(node);
      else {
        if (++links > mostLinks || node.length > longestPath) return undefined;
        if (node.startsWith("/") && !image) throw outside();
        if (node.startsWith("/")) trail.length = 1;
        steps.push(...this.#stepsOfLink(node).reverse());
      }
      for (; steps.at(-1) === ".."; steps.pop()) {
        if (trail.length > 1) trail.pop();
        else if (!image) throw outside();
      }
      const step = steps.pop();
      if (step === undefined) return trail;
      node = trail.at(-1)?.get(step);
    }
    return undefined;
  }

  #stepsOfLink(target: string): string[] {
    const steps = target.split("/");
    this.#linkSteps += steps.length;
    if (this.#linkSteps > mostLinkSteps)
      throw archiveError(
        this.name,
        `holds links that take more than ${mostLinkSteps.toLocaleString("en")} steps to follow`,
      );
    return steps.filter((step) => step !== "" && step !== ".");
  }

  #steps(path: string, fault: string): string[] {
    if (path.length > longestPath) throw this.#tooLong(path);
    // Helm and Windows take a backslash as a separator.
    if (/^[/\\]|(?:^|[/\\])\.\.(?:[/\\]|$)|\0/.test(path)) throw archiveError(this.name, fault);
    return path.split("/").filter((step) => step !== "" && step !== ".");
  }

  #tooLong(path: string): Error {
    return archiveError(this.name, `holds a path of more than ${longestPath} characters, ${quote(path)}`);
  }
}

function cover(lower: Directory, upper: Directory): Directory {
  if (upper.has(opaqueWhiteout)) lower.clear();
  for (const name of upper.keys()) if (name.startsWith(whiteout)) lower.delete(name.slice(whiteout.length));
  for (const [name, node] of upper) {
    if (name.startsWith(whiteout)) continue;
    const below = lower.get(name);
    lower.set(name, node instanceof Map ? cover(below instanceof Map ? below : new Map(), node) : node);
  }
  return lower;
}

function linkOut(path: string, target: string): string {
  return `holds ${quote(path)}, a link to ${quote(target)} outside its folder`;
}

function quote(path: string): string {
  return JSON.stringify(path.length > 200 ? `${path.slice(0, 200)}…` : path);
}
