import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Keys } from "../../config/app/lay-over.ts";
import { sha256 } from "../../model/digest.ts";
import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { stringifyJson } from "../../model/json.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import { type PlainSource, sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Limits } from "../../model/team.ts";
import { diskTree } from "../../sources/disk-tree.ts";
import { FileListing, listFiles, readFiles } from "../../sources/listing.ts";
import { getFiles } from "../../store/packs.ts";
import type { Readings } from "./readings.ts";

/** A source at one revision. Its paths start from its root. */
export class Repository {
  /** Its files, sorted. */
  readonly paths: readonly string[];
  /** All but its root, sorted. */
  readonly directories: readonly string[];
  readonly #listing: FileListing;

  constructor(
    readonly revision: string,
    listing: FileListing,
    /** Leaves out a path that is no file. */
    readonly read: (paths: readonly string[]) => Promise<FileSet>,
  ) {
    this.#listing = listing;
    this.paths = listing.map(([path]) => path).filter((path) => !path.endsWith("/"));
    const directories = new Set<string>();
    for (const [path] of listing)
      for (let at = posix.dirname(`${path}_`); at !== "." && !directories.has(at); at = posix.dirname(at))
        directories.add(at);
    this.directories = [...directories].sort();
  }

  /** The files in a directory, at any depth. */
  pathsUnder(directory: string): string[] {
    return this.#under(directory).flatMap(([path]) => (path.endsWith("/") ? [] : [path]));
  }

  /** It changes whenever a file in one of these directories does, or one comes or goes. */
  digestUnder(directories: readonly string[]): string {
    const hash = createHash("sha256");
    for (const directory of directories) {
      // A directory within a submodule has no entries of its own.
      const above = directory.split("/").map((_, at, steps) => `${steps.slice(0, at + 1).join("/")}/`);
      const holders = above
        .map((path) => this.#listing[this.#firstFrom(path)])
        .filter((one, at) => one?.[0] === above[at]);
      hash.update(JSON.stringify([holders, this.#under(directory)]));
    }
    return hash.digest("hex");
  }

  #under(directory: string): FileListing {
    // "0" is the character after "/".
    return directory === "."
      ? this.#listing
      : this.#listing.slice(this.#firstFrom(`${directory}/`), this.#firstFrom(`${directory}0`));
  }

  #firstFrom(path: string): number {
    let [low, high] = [0, this.#listing.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#listing[middle]?.[0] ?? "") < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** The sources that one discovery reads, each at one revision. */
export class Repositories {
  /** A push to one of these may change what is found. */
  readonly followed: PlainSource[] = [];
  readonly #opened = new Map<string, Promise<Repository>>();

  constructor(
    private readonly readings: Readings,
    /** Throws a `PermanentError` for keys that are wrong, or not to be trusted. */
    private readonly specOf: (keys: Keys) => AppSpec,
  ) {}

  /** `keys` are an app's: its `source` and, if that takes credentials from a Secret, its `cluster` and `namespace`. */
  open(keys: Keys, limits: Limits[] = []): Promise<Repository> {
    const key = stringifyJson([keys, limits]);
    const opened = this.#opened.get(key) ?? this.#open(keys, limits);
    this.#opened.set(key, opened);
    return opened;
  }

  async #open(keys: Keys, limits: Limits[]): Promise<Repository> {
    const spec = { ...this.specOf(keys), ...(limits.length > 0 && { limits }) };
    if (!spec.source) throw new PermanentError("It names no source.");
    const { localDirectory } = sourceFacts(spec.source);
    if (localDirectory !== undefined) {
      const root = diskTree(localDirectory);
      const listing = await listFiles(root);
      return new Repository(sha256(JSON.stringify(listing)), listing, (paths) => readFiles(root, paths));
    }
    this.followed.push(...plainSources(spec.source).map(({ source }) => source));
    const { blobs } = this.readings.parts.backend.store;
    const offline = keys.cluster === undefined;
    const reading = (paths: readonly string[]): AppSpec => ({
      ...spec,
      installs: [{ name: spec.app, recipe: { kind: "manifests", paths: [...paths] } }],
    });
    const { revision, listing } = await this.readings.browse(reading([]), { offline });
    return new Repository(
      revision,
      listing ? await blobs.getJson(listing, FileListing) : [],
      async (paths) => {
        if (paths.length === 0) return new Map();
        const revisions = { [spec.app]: revision };
        const [install] = (await this.readings.browse(reading(paths), { offline, revisions })).installs;
        return install ? getFiles(blobs, install.files) : new Map();
      },
    );
  }
}
