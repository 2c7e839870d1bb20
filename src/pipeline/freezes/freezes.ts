import { randomUUID } from "node:crypto";
import type { Trigger } from "../../model/deploy.ts";
import { FieldError, noSuchFreeze, UsageError } from "../../model/errors.ts";
import { Freeze, type FreezeRequest, type FreezeStatus, isActive, patternsOf } from "../../model/freeze.ts";
import type { Store } from "../../store/store.ts";
import { entryOnFreeze } from "../audit/many-lane-entries.ts";
import { endOfFreezes } from "../lanes/change.ts";
import { Commands } from "../lanes/commands.ts";
import type { Lanes } from "../lanes/lanes.ts";
import { json } from "../lanes/record.ts";
import type { Records } from "../lanes/records.ts";
import type { Calendar } from "./calendar.ts";

/** Every read of a lane carries them all. */
const mostFreezes = 100;

/** Lists all freezes, and sets and ends those that are in no config. */
export class Freezes {
  constructor(
    private readonly parts: { store: Store; lanes: Lanes; records: Records },
    private readonly calendar: Calendar,
  ) {}

  /** Those that are in force or to come, by their beginning. */
  async list(): Promise<FreezeStatus[]> {
    const [now, stored] = await Promise.all([this.parts.records.now(), this.#stored()]);
    return [...this.calendar.at(now), ...stored]
      .filter(({ until }) => Date.parse(until) > now)
      .sort((a, b) => Date.parse(a.from) - Date.parse(b.from))
      .map((freeze) => ({ ...freeze, active: isActive(freeze, now) }));
  }

  async add(request: FreezeRequest, trigger: Trigger): Promise<FreezeStatus> {
    const { store, lanes, records } = this.parts;
    const [now, stored] = await Promise.all([records.now(), this.#stored()]);
    const patterns = patternsOf(request);
    if (patterns.targets.length === 0) throw new FieldError("target", 'is missing. Give "*" for all.');
    if (Date.parse(request.until) <= now) throw new FieldError("until", "has passed already.");
    const ended = stored.filter((freeze) => !isActive(freeze, now));
    if (stored.length - ended.length >= mostFreezes)
      throw new UsageError(`${mostFreezes} freezes are set, which is the limit. End one, or use patterns.`);
    const id = `f-${randomUUID().slice(-12)}`;
    const [from, until] = [new Date(now).toISOString(), new Date(request.until).toISOString()];
    const freeze: Freeze = { id, name: id, by: trigger.by, reason: request.reason, ...patterns, from, until };
    const commands = new Commands(store);
    for (const { name } of ended) commands.addFor("HDEL", ["freezes"], name);
    commands.addFor("HSET", ["freezes"], id, JSON.stringify(freeze));
    commands.audit(entryOnFreeze("freeze", freeze, trigger));
    await lanes.run(commands);
    return { ...freeze, active: true };
  }

  /** Gives the freeze that it has ended. */
  async remove(id: string, trigger: Trigger): Promise<FreezeStatus> {
    const all = await this.list();
    const freeze = all.find((one) => one.id === id);
    if (!freeze && all.some(({ name }) => name === id))
      throw new UsageError(`The freeze ${id} is in the config. Change it there, or deploy with --override.`);
    if (!freeze) throw noSuchFreeze(id);
    const commands = new Commands(this.parts.store);
    commands.addFor("HDEL", ["freezes"], id);
    commands.audit(entryOnFreeze("unfreeze", freeze, trigger));
    commands.add("wake", endOfFreezes);
    await this.parts.lanes.run(commands);
    return { ...freeze, active: false };
  }

  /** For a process with a config that is new to it, and may have lost a freeze. */
  reconsider(): Promise<void> {
    const commands = new Commands(this.parts.store);
    commands.add("wake", endOfFreezes);
    return this.parts.lanes.run(commands);
  }

  async #stored(): Promise<Freeze[]> {
    const { keyspace } = this.parts.store;
    return (await keyspace.redis.hvals(keyspace.key("freezes"))).map((text) => json(Freeze).parse(text));
  }
}
