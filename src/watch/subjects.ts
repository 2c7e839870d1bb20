import { DeployKind, kinds } from "../model/kinds.ts";
import type { Contents } from "../pipeline/catalogue/merge.ts";
import { laneName } from "../pipeline/lanes/lane.ts";
import { Chore } from "./chore.ts";
import type { WatcherParts } from "./parts.ts";
import { readSubject, type Subject } from "./subject.ts";

/** A signal can be lost, so every lane is glanced at this often. */
const surveyEveryMs = 30_000;

/** Keeps up with the lanes in Redis and in the catalogue. It goes by signals, which workers of every release send. */
export class Subjects {
  readonly all = new Map<string, Subject>();
  /** By lane, what the last survey saw. */
  #glances = new Map<string, string>();
  #contents: Contents | undefined;
  readonly #changedDeploys = new Set<string>();
  /** By lane, its newest read. */
  readonly #reads = new Map<string, Promise<unknown>>();
  readonly #survey: Chore;
  readonly #catchUp: Chore;
  #stopListening: (() => void) | undefined;

  constructor(
    private readonly parts: WatcherParts,
    private readonly onChange: (before: Subject | undefined, after: Subject | undefined) => void,
  ) {
    this.#survey = new Chore(() => this.#surveyAll(), parts.complain);
    this.#catchUp = new Chore(() => this.#readChanged(), parts.complain);
  }

  async start(): Promise<void> {
    this.#stopListening = await this.parts.backend.signals.listen("changed", undefined, (id) => {
      this.#changedDeploys.add(id);
      this.#catchUp.within(0);
    });
    await this.#surveyAll().catch((error: unknown) => {
      this.parts.complain(error);
      this.survey();
    });
  }

  /** A reload of the config makes it old too. */
  async hasOldCatalogue(): Promise<boolean> {
    return this.#contents !== (await this.parts.catalogue.all());
  }

  survey(): void {
    this.#survey.within(0);
  }

  /** Reads of one lane follow each other, so that an older one cannot end last. */
  async refresh(name: string): Promise<void> {
    const read = Promise.allSettled([this.#reads.get(name)]).then(async () => {
      const after = await this.parts.inTurn(() => readSubject(this.parts, name));
      const before = this.all.get(name);
      if (after) this.all.set(name, after);
      else this.all.delete(name);
      this.onChange(before, after);
    });
    this.#reads.set(name, read);
    try {
      await read;
    } catch (error) {
      this.#glances.delete(name);
      throw error;
    } finally {
      if (this.#reads.get(name) === read) this.#reads.delete(name);
    }
  }

  async stop(): Promise<void> {
    this.#stopListening?.();
    await Promise.all([this.#survey.stop(), this.#catchUp.stop()]);
  }

  async #surveyAll(): Promise<void> {
    const { records } = this.parts.backend;
    const contents = await this.parts.catalogue.all();
    const configured = [...contents.apps.values()].flat().map(laneName);
    const names = new Set([...configured, ...(await records.laneNames()), ...this.all.keys()]);
    const glances = await records.glanceAtLanes([...names]);
    const changed = [...glances].filter(
      ([name, seen]) => this.#contents !== contents || this.#glances.get(name) !== seen,
    );
    [this.#glances, this.#contents] = [glances, contents];
    this.#survey.within(surveyEveryMs);
    await this.#refreshAll(changed.map(([name]) => name));
  }

  /** One lane that cannot be read must not keep the others from being watched. The next survey tries it again. */
  async #refreshAll(names: Iterable<string>): Promise<void> {
    await Promise.all([...new Set(names)].map((name) => this.refresh(name).catch(this.parts.complain)));
  }

  async #readChanged(): Promise<void> {
    const ids = [...this.#changedDeploys];
    this.#changedDeploys.clear();
    const deploys = await Promise.all(ids.map((id) => this.parts.backend.records.glance(id)));
    await this.#refreshAll(
      deploys.flatMap(({ lane, kind, state }) => {
        const known = DeployKind.safeParse(kind).data;
        const concernsLane = known && (kinds[known].writes || kinds[known].suspension);
        return lane && concernsLane && state !== "queued" && state !== "running" ? [lane] : [];
      }),
    );
  }
}
