import pLimit from "p-limit";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import { Repository } from "../repository.ts";
import { filesAt, hookName, objectsAt, type Shape } from "./content.ts";

/** One app at its one target, in a namespace of the same name. */
export class Lane {
  /** That of its newest commit. */
  generation = 0;
  /** The lane's generation at each commit of its repository. */
  readonly generations = new Map<string, number>();

  constructor(
    readonly name: string,
    readonly shape: Shape,
    readonly source: Source,
  ) {
    source.lanes.push(this);
  }

  /** By name, and without the hook. */
  objects(generation = this.generation): Map<string, JsonMap> {
    const named = objectsAt(this.shape, generation).map((object): [string, JsonMap] => [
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

  /** Commits the next generation of each of `changed`. */
  advance(changed: readonly Lane[]): Promise<string> {
    return this.#inTurn(async () => {
      const files = changed.flatMap((lane) =>
        Object.entries(filesAt(lane.shape, ++lane.generation)).map(([path, text]) => [
          `${lane.name}/${path}`,
          text,
        ]),
      );
      const commit = await this.repository.commit(Object.fromEntries(files));
      for (const lane of this.lanes) lane.generations.set(commit, lane.generation);
      return commit;
    });
  }
}
