import type { AuditEntry } from "../../model/audit.ts";
import type { BlobId } from "../../model/object.ts";
import { type AttemptResult, durationBoundsMs } from "../../model/statistics.ts";
import type { KeyName } from "../../store/redis/keys.ts";
import type { Argument } from "../../store/redis/keyspace.ts";
import type { Store } from "../../store/store.ts";
import { encodeEntry } from "../audit/format.ts";
import { encodeFields } from "./format.ts";
import type { Fields } from "./record.ts";

/** Commands for `lua/change.lua`: Redis's own in upper case, and the script's in lower case. */
export class Commands {
  readonly words: Argument[] = [];
  count = 0;

  constructor(private readonly store: Store) {}

  add(name: string, ...args: Argument[]): void {
    this.words.push(args.length + 1, name, ...args);
    this.count++;
  }

  /** A command on the key that `name` and `rest` make. */
  addFor(command: string, [name, ...rest]: [KeyName, ...string[]], ...args: Argument[]): void {
    this.add(command, this.store.keyspace.key(name, ...rest), ...args);
  }

  /** `undefined` removes a field. */
  setHash(key: string, fields: Record<string, string | Buffer | undefined>): void {
    const entries = Object.entries(fields);
    const set = entries.flatMap(([name, value]) => (value === undefined ? [] : [name, value]));
    const removed = entries.flatMap(([name, value]) => (value === undefined ? [name] : []));
    if (set.length > 0) this.add("HSET", key, ...set);
    if (removed.length > 0) this.add("HDEL", key, ...removed);
  }

  setFields(id: string, fields: Fields): void {
    this.setHash(this.store.keyspace.key("deploy", id), encodeFields(fields, this.store.blobs.sealer));
  }

  pin(holder: [KeyName, ...string[]], blobs: readonly BlobId[] = []): void {
    for (const blob of blobs) this.addFor("pin", holder, blob);
  }

  /** Has the deploy's followers read it again. */
  signalChange(id: string): void {
    this.addFor("HINCRBY", ["deploy", id], "version", 1);
    this.addFor("PUBLISH", ["changed"], id);
  }

  /** The entry's words must have been masked. */
  audit(entry: AuditEntry): void {
    this.add("audit", ...encodeEntry(entry));
  }

  addToTotal(name: string): void {
    this.addFor("HINCRBY", ["tallies"], name, 1);
  }

  /** `ms` is the stage's working time. */
  countAttempt(stage: string, result: AttemptResult, ms: number): void {
    this.add("tally", `${stage}:${result}`, 1);
    if (result !== "succeeded") return;
    this.add("tally", `${stage}:ms`, ms);
    const bound = durationBoundsMs.find((bound) => ms <= bound);
    if (bound !== undefined) this.addToTotal(`${stage}:within:${bound}`);
  }
}
