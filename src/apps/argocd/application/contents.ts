import { posix } from "node:path";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { JsonMap } from "../../../model/json.ts";
import { withSources } from "../../../model/team.ts";
import type { Survey } from "../../provider.ts";
import type { Readers } from "../../reading/limits.ts";
import type { Repository } from "../../reading/repository.ts";
import { addressOf, openLocation } from "./locations.ts";

/** What decides how Argo CD renders a directory. */
export interface Contents {
  /** Those of the wanted names that it has. */
  names: ReadonlySet<string>;
  /** Of those, the `.argocd-source` files. */
  overrides: ReadonlyMap<string, Buffer>;
  /** The Jsonnet files below it, by their paths from it. */
  jsonnet(): Promise<FileSet>;
}

const isOverride = (path: string): boolean => /(?:^|\/)\.argocd-source[^/]*\.yaml$/.test(path);

/** Looks into the sources of Applications, with few reads of each repository however many there are. */
export class ContentsReader {
  readonly #overrides = new Map<Repository, Promise<FileSet>>();
  /** Not by revision: apps with other limits may reach other submodules of one commit. */
  readonly #reads = new Map<Repository, Map<string, Promise<FileSet>>>();

  constructor(private readonly survey: Survey) {}

  /** Nothing if the repository is out of reach, or beyond the app's limits. */
  async at(
    location: JsonMap,
    directory: string,
    wanted: readonly string[],
    app: Readers,
  ): Promise<Contents | undefined> {
    // Its project has allowed the address, by Argo CD's rules for patterns.
    const limits = app.limits?.map((one) => withSources(one, [addressOf(location)]));
    try {
      const repository = await openLocation(this.survey, location, { ...app, limits });
      const listed = repository.pathsUnder(directory);
      const paths = wanted.map((name) => posix.join(directory, name));
      // The listing does not enter a link or a submodule.
      const files = await (listed.length > 0 ? this.#overridesOf(repository) : this.#read(repository, paths));
      const found = paths.filter((path) => files.has(path) || listed.includes(path));
      const jsonnet = listed.filter((path) => path.endsWith(".jsonnet"));
      return {
        names: new Set(found.map((path) => posix.basename(path))),
        overrides: relativeTo(directory, files, found.filter(isOverride)),
        jsonnet: async () => relativeTo(directory, await this.#read(repository, jsonnet), jsonnet),
      };
    } catch (error) {
      if (error instanceof PermanentError) return undefined;
      throw error;
    }
  }

  #overridesOf(repository: Repository): Promise<FileSet> {
    const files = this.#overrides.get(repository) ?? repository.read(repository.paths.filter(isOverride));
    this.#overrides.set(repository, files);
    return files;
  }

  #read(repository: Repository, paths: readonly string[]): Promise<FileSet> {
    const reads = this.#reads.get(repository) ?? new Map<string, Promise<FileSet>>();
    const key = JSON.stringify(paths);
    const files = reads.get(key) ?? repository.read(paths);
    this.#reads.set(repository, reads.set(key, files));
    return files;
  }
}

function relativeTo(directory: string, files: FileSet, paths: readonly string[]): FileSet {
  return new Map(
    paths.flatMap((path) => {
      const content = files.get(path);
      return content ? [[posix.relative(`/${directory}`, `/${path}`), content] as const] : [];
    }),
  );
}
