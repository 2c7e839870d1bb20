import pLimit from "p-limit";
import type { Deploy } from "../../src/model/deploy.ts";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import { Repository } from "../repository.ts";
import { type Edition, editionAt, filesOf, hookName, objectsOf, type Shape } from "./content.ts";

/** What Towline has in a lane's namespace. */
export interface Holdings {
  lane: Lane;
  /** By name. */
  objects: Map<string, JsonMap>;
  listed: string[];
}

export interface Rollback {
  /** A generation. */
  restores: number;
  /** In the cluster, as the suspension was about to end. */
  found?: Holdings;
}

/** What a `suspend` or a rollback began. Times that have yet to come are infinite. */
export interface Suspension {
  requestedAt: number;
  /** The newest generation that had been committed by then. */
  generation: number;
  /** When its end was first asked for. */
  resumedAt: number;
  /** When that had succeeded, and no Redis had an excuse not to know. */
  refusesUntil: number;
  rollback: Rollback | undefined;
}

/** One app at its one target, in a namespace of the same name. */
export class Lane {
  /** Oldest first. */
  readonly editions: Edition[] = [];
  /** Whoever commits to it does so in here, and has it alone meanwhile. */
  readonly alone = pLimit(1);
  /** The lane's generation at each commit of its repository. */
  readonly generations = new Map<string, number>();
  readonly suspensions: Suspension[] = [];
  readonly #successes: { at: number; rank: number }[] = [];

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

  /** The name of its inventory. */
  get inventory(): string {
    return `towline.${this.name}.sandbox`;
  }

  /** Call it just before the request. */
  noteSuspension(rollback?: Rollback): Suspension {
    const times = { requestedAt: Date.now(), resumedAt: Infinity, refusesUntil: Infinity };
    const suspension = { ...times, generation: this.generation, rollback };
    this.suspensions.push(suspension);
    return suspension;
  }

  noteOutcome({ kind, state, revision = "", finishedAt = "" }: Deploy): void {
    if (state !== "succeeded" || (kind !== "deploy" && kind !== "rollback")) return;
    const at = Date.parse(finishedAt);
    this.#successes.push({ at, rank: this.rankOf(this.generations.get(revision) ?? 0, at) });
  }

  /** The newest rank that a deploy had finished bringing to the lane by then. */
  appliedAt(time: number): number {
    return this.#successes.reduce((newest, { at, rank }) => (at < time ? Math.max(newest, rank) : newest), 0);
  }

  /** How new content is: its generation, except that what a rollback restores comes after all that it undoes. */
  rankOf(generation: number, time: number): number {
    const suspension = this.#suspensionAt(time);
    return suspension?.rollback?.restores === generation ? suspension.generation + 0.5 : generation;
  }

  /** Whether an object must stay, once content of this rank has been written. */
  needs(name: string, rank: number, time: number): boolean {
    const restored = this.#suspensionAt(time)?.rollback?.restores;
    // A rollback may have nothing to write before it prunes.
    if (restored && !this.objects(restored).has(name)) return name === this.inventory;
    const undone = this.suspensions.find(({ generation, rollback }) => rollback && generation + 0.5 === rank);
    return name === this.inventory || this.objects(undone?.rollback?.restores ?? rank).has(name);
  }

  #suspensionAt(time: number): Suspension | undefined {
    return this.suspensions.find(({ requestedAt, resumedAt }) => requestedAt <= time && time < resumedAt);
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
