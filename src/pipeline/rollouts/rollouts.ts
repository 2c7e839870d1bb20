import type { AuditEntry } from "../../model/audit.ts";
import type { Trigger } from "../../model/deploy.ts";
import { noSuchRollout, UsageError } from "../../model/errors.ts";
import { groupBy } from "../../model/group-by.ts";
import { entryOnRollout, entryOnRolloutEnd } from "../audit/many-lane-entries.ts";
import { laneName } from "../lanes/lane.ts";
import { newDeployId } from "../lanes/record.ts";
import type { Entry } from "../lanes/transitions/enter.ts";
import { type DirectorParts, direct } from "./direct.ts";
import { lookAround } from "./look-around.ts";
import { closeSettled, encodeRolloutEvent, phaseOf } from "./news.ts";
import { asMembersOf, isMemberEntry, joinable, type MemberEntry, newRollout, open } from "./opening.ts";
import { membersOf, type RolloutRecord } from "./record.ts";
import { advance } from "./rules/advance.ts";
import { furthestChanges, stop } from "./rules/stopping.ts";
import type { Sight, Turn } from "./sight.ts";
import { RolloutStorage, type Stored } from "./storage.ts";

/** Members that are to enter their lanes, and what must be stored after that. False if they have come too late. */
interface Opening {
  entries: Entry[];
  confirm(): Promise<boolean>;
}

/**
 * Opens rollouts and takes them on. No process owns one: whichever has news of an app reads its rollouts and lanes,
 * decides by `rules/`, stores the records unless another has meanwhile, and then tells the members.
 */
export class Rollouts {
  readonly storage: RolloutStorage;
  /** Set by a process that has a sweeper. Any other leaves times and faults to those. */
  onDue: (ms: number) => void = () => {};
  onFault: (error: unknown) => void = () => {};
  /** By app: this process's last turn, and whether that has yet to begin. */
  readonly #turns = new Map<string, { done: Promise<void>; isPending: boolean }>();
  #isClosed = false;

  constructor(private readonly parts: DirectorParts) {
    this.storage = new RolloutStorage(parts.store.keyspace);
  }

  /** As `Lanes.submit`. The entries of one app that name their step become one rollout, or join one. */
  async submit(entries: readonly Entry[], keep: number): Promise<string[]> {
    const byApp = groupBy(entries.filter(isMemberEntry), ({ terms }) => terms.app);
    if (byApp.size === 0) return this.parts.lanes.submit(entries, keep);
    const openings = await Promise.all([...byApp.values()].map((own) => this.#open(own, keep)));
    const asMembers = new Map<Entry, Entry | undefined>(
      [...byApp.values()].flatMap((own, at) =>
        own.map((entry, index) => [entry, openings[at]?.entries[index]]),
      ),
    );
    const ids = await this.parts.lanes
      .submit(
        entries.map((entry) => asMembers.get(entry) ?? entry),
        keep,
      )
      .catch(async (error: unknown) => {
        await Promise.allSettled([...byApp.keys()].map((app) => this.#giveUpOpening(app, entries)));
        throw error;
      });
    const late = new Map<Entry | undefined, string>();
    for (const [at, [app, own]] of [...byApp].entries()) {
      if (await openings[at]?.confirm()) await this.advance(app).catch(this.onFault);
      else for (const [index, id] of (await this.submit(own, keep)).entries()) late.set(own[index], id);
    }
    return ids.map((id, at) => late.get(entries[at]) ?? id);
  }

  async get(id: string): Promise<RolloutRecord> {
    const [record] = await this.storage.findAll([id]);
    if (record) return record;
    throw noSuchRollout(id);
  }

  /** It also stops the members that are writing. `by` is the person who asks, if any. */
  async cancel(id: string, reason: string, by?: Trigger): Promise<void> {
    const { app, state } = await this.get(id);
    if (state !== "running" && state !== "cancelled")
      throw new UsageError(`Rollout ${id} has already ended: ${state}.`);
    await this.#turn(app, ({ rollouts, ledger }, now, audit) => {
      const rollout = rollouts.find((one) => one.id === id && one.state === "running");
      if (!rollout) return;
      stop(rollout, { state: "cancelled", reason, blamed: furthestChanges(rollout) }, ledger, now);
      rollout.stopsWriters = true;
      if (by) audit.push(entryOnRollout(rollout, { action: "cancel", outcome: "accepted" }, by));
    });
  }

  /** Has the app's rollouts look at the world again. It never fails, so no one need wait for it. */
  async nudge(app: string): Promise<void> {
    if (!this.#isClosed) await this.advance(app).catch(this.onFault);
  }

  /** Resolves after a turn that began after the call. Calls that come during one turn share the next. */
  advance(app: string): Promise<void> {
    const last = this.#turns.get(app);
    if (last?.isPending) return last.done;
    const begin = (): Promise<void> => {
      turn.isPending = false;
      return this.#turn(app).finally(() => this.#turns.get(app) === turn && this.#turns.delete(app));
    };
    const turn = { isPending: true, done: (last?.done ?? Promise.resolve()).then(begin, begin) };
    this.#turns.set(app, turn);
    return turn.done;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#turns.values()].map(({ done }) => done));
  }

  /** `intervene` changes the records once they have caught up with their members. */
  async #turn(
    app: string,
    intervene?: (stored: Stored, now: number, audit: AuditEntry[]) => void,
  ): Promise<void> {
    for (let obstacles: Sight["obstacles"] = new Map(); ; ) {
      const { mark, now } = await this.storage.beginTurn(app);
      const stored = await this.storage.read(app);
      const { rollouts, ledger } = stored;
      const before = rollouts.map((rollout) => ({
        phase: phaseOf(rollout),
        wasRunning: rollout.state === "running",
      }));
      const sight = { ...(await lookAround(this.parts, rollouts, now)), obstacles };
      let due = Number.POSITIVE_INFINITY;
      const turn: Turn = { ...sight, dueAt: (time) => (due = Math.min(due, time)), newId: newDeployId };
      advance(stored, turn);
      const audit: AuditEntry[] = [];
      intervene?.(stored, sight.now, audit);
      const ended = rollouts.filter(({ state }, at) => before[at]?.wasRunning && state !== "running");
      audit.push(...ended.flatMap((rollout) => entryOnRolloutEnd(rollout) ?? []));
      const totals = ended.flatMap(({ state, minor }) => (minor ? [] : `rollouts:${state}`));
      const events = rollouts.flatMap((rollout, at) => {
        const hasStopped = ended.includes(rollout) && rollout.state !== "succeeded";
        return phaseOf(rollout) === before[at]?.phase
          ? []
          : [encodeRolloutEvent(rollout, hasStopped ? sight : undefined)];
      });
      // One that has ended may have been in an older one's way.
      if (events.length > 0 && rollouts.length > 1) due = sight.now;
      const dropped = closeSettled(ledger, rollouts);
      if (!(await this.storage.write(stored, { dropped, events, audit, totals }))) continue;
      obstacles = await direct(this.parts, rollouts, sight);
      intervene = undefined;
      if (due <= sight.now || obstacles.size > 0) continue;
      await this.storage.endTurn(stored, mark, due);
      if (Number.isFinite(due)) this.onDue(due - sight.now);
      return;
    }
  }

  /** A new record is stored before its members, so that none is left without one. A merge is stored after them. */
  async #open([first, ...others]: MemberEntry[], keep: number): Promise<Opening | undefined> {
    if (!first) return undefined;
    const { records, queues } = this.parts;
    for (;;) {
      const [stored, now] = await Promise.all([this.storage.read(first.terms.app), records.now()]);
      const fresh = newRollout([first, ...others], { queues: queues.name, keep }, now);
      const repeated = await this.#findAccepted(fresh.id);
      const joined = joinable(stored, fresh);
      if (joined && (await this.#isLastInLanes(joined))) {
        const entries = asMembersOf(joined, [first, ...others]);
        return { entries, confirm: () => this.#isStillJoinable(joined) };
      }
      const entries = asMembersOf(repeated ?? fresh, [first, ...others]);
      if (!repeated) open(stored, fresh);
      const events = [encodeRolloutEvent(fresh)];
      if (await this.storage.write(stored, { events })) return { entries, confirm: async () => true };
    }
  }

  /** The rollout of a request that is repeated under its idempotency key, unless it has ended for want of members. */
  async #findAccepted(id: string): Promise<RolloutRecord | undefined> {
    const [known] = await this.storage.findAll([id]);
    if (!known || known.state === "running") return known;
    const members = await this.parts.records.findAll(membersOf(known).map(({ deploy }) => deploy));
    return members.length > 0 ? known : undefined;
  }

  /** A request for one target that has come after a member will supersede it, and all that has merged into it. */
  async #isLastInLanes(rollout: RolloutRecord): Promise<boolean> {
    const wanted = membersOf(rollout).map(({ target, deploy }) => ({
      lane: laneName({ app: rollout.app, target }),
      ids: [deploy],
    }));
    const lanes = await this.parts.lanes.readWith(wanted, false);
    return lanes.every(({ deploys, latest }, at) =>
      wanted[at]?.ids.every((id) => id === latest || !deploys.has(id)),
    );
  }

  async #isStillJoinable({ id }: RolloutRecord): Promise<boolean> {
    const [current] = await this.storage.findAll([id]);
    return current?.state === "running" && current.steps[0]?.enteredAt === undefined;
  }

  /** So that later ones need not wait to learn that its members will never come. */
  #giveUpOpening(app: string, entries: readonly Entry[]): Promise<void> {
    return this.#turn(app, ({ rollouts, ledger }, now) => {
      const own = rollouts.find(
        ({ id, isWhole }) => !isWhole && entries.some((entry) => entry.id.slice(2) === id.slice(2)),
      );
      if (!own) return;
      stop(own, { state: "cancelled", reason: "Its request was not accepted." }, ledger, now);
      Object.assign(own, { isWhole: true, minor: true });
    });
  }
}
