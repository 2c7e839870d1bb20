import pLimit from "p-limit";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import { Repository } from "../repository.ts";
import { type Edition, editionAt, filesOf, hookName, objectsOf, type Shape } from "./content.ts";

/** One app at its one target, in a namespace of the same name. */
export class Lane {
  /** Oldest first. */
  readonly editions: Edition[] = [];
  /** Whoever commits to it does so in here, and has it alone meanwhile. */
  readonly alone = pLimit(1);
  /** The lane's generation at each commit of its repository. */
  readonly generations = new Map<string, number>();

  constructor(
    readonly name: string,
    readonly shape: Shape,
    readonly source: Source,
  ) {
    source.lanes.push(this);
  }

  /** That of its newest commit. */
  get generation(): number {
    return this.editions.length;
  }

  get isFree(): boolean {
    return this.alone.activeCount + this.alone.pendingCount === 0;
  }

  /** By name, and without the hook. */
  objects(generation = this.generation): Map<string, JsonMap> {
    const edition = this.editions[generation - 1];
    const named = (edition ? objectsOf(this.shape, edition) : []).map((object): [string, JsonMap] => [
      stringAt(object, ["metadata", "name"]) ?? "",
      object,
    ]);
    return new Map(named.filter(([name]) => name !== hookName));
  }
}

/** A repository with a directory for each of a few lanes. */
export class Source {
  readonly lanes: Lane[] = [];
  readonly #inTurn = pLimit(1);

  private constructor(
    readonly url: string,
    private readonly repository: Repository,
  ) {}

  static async create(url: string, directory: string): Promise<Source> {
    return new Source(url, await Repository.create(directory));
  }

  /** Commits the next generation of each of `changed`: what the dice give, under `twist`. */
  advance(changed: readonly Lane[], twist: Partial<Edition> = {}): Promise<string> {
    return this.#inTurn(async () => {
      const files = changed.flatMap(({ name, shape, editions }) => {
        const edition = { ...editionAt(shape, editions.length + 1), ...twist };
        editions.push(edition);
        return Object.entries(filesOf(shape, edition)).map(([path, text]) => [`${name}/${path}`, text]);
      });
      const commit = await this.repository.commit(Object.fromEntries(files));
      for (const lane of this.lanes) lane.generations.set(commit, lane.generation);
      return commit;
    });
  }
}
