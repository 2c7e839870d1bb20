import { z } from "zod";
import type { GitCommit } from "../../model/git-commit.ts";
import { json } from "../../pipeline/lanes/record.ts";
import type { Keyspace } from "../../store/redis/keyspace.ts";
import { Script } from "../../store/redis/script.ts";
import { changedVerdicts, Ledger, settled, trimmed, Verdict, verdictOn } from "./ledger.ts";

const write = new Script("forges/statuses/lua/write-ledger");
const dropUnsent = new Script("forges/statuses/lua/drop-unsent");

const day = 86_400_000;
/** A freeze or an approval can keep a status pending for weeks. */
const keptMs = { pending: 90 * day, ended: 7 * day };

/** A change to a ledger. With `forgets`, a ledger with nothing pending is deleted. */
export type Revise = (ledger: Ledger) => Promise<Ledger & { forgets?: boolean }>;

/** For each lane, a hash with its ledger, and a field for each status that the forge has yet to take. */
export class Ledgers {
  constructor(private readonly keyspace: Keyspace) {}

  async read(lane: string): Promise<Ledger> {
    return decode(await this.#text(lane));
  }

  /** `revise` is called again if another process has written meanwhile. Gives the commits whose status is unsent. */
  async update(lane: string, revise: Revise): Promise<GitCommit[]> {
    for (;;) {
      const text = await this.#text(lane);
      const before = decode(text);
      const { forgets, ...revised } = await revise(before);
      if (text === "" && revised.entries.length === 0) return [];
      const all = settled(revised.entries);
      const entries = trimmed(all);
      const isPending = entries.some(({ verdict }) => verdict.state === "pending");
      const isKept = isPending || (entries.length > 0 && !forgets);
      const unsent = changedVerdicts(before.entries, all).flatMap(([commit, verdict]) => [
        fieldOf(commit),
        encode(verdict),
      ]);
      const stored = isKept ? JSON.stringify({ ...revised, entries }) : "";
      const fields = await this.keyspace.run(
        write,
        lane,
        text,
        stored,
        isPending ? keptMs.pending : keptMs.ended,
        unsent,
      );
      if (fields) return commitsAmong(z.array(z.string()).parse(fields));
    }
  }

  async unsent(lane: string, commit: GitCommit): Promise<Verdict | undefined> {
    const text = await this.keyspace.redis.hget(this.#key(lane), fieldOf(commit));
    return text === null ? undefined : json(Verdict).parse(text);
  }

  async dropUnsent(lane: string, commit: GitCommit, verdict: Verdict): Promise<void> {
    await this.keyspace.run(dropUnsent, lane, fieldOf(commit), encode(verdict));
  }

  /** What the commit is to show, whether or not that has been sent. */
  async verdict(lane: string, commit: GitCommit): Promise<Verdict | undefined> {
    return verdictOn((await this.read(lane)).entries, commit);
  }

  /** Has it count as unsent, unless another one does. */
  async sendAgain(lane: string, commit: GitCommit, verdict: Verdict): Promise<void> {
    const key = this.#key(lane);
    await this.keyspace.redis
      .multi()
      .hsetnx(key, fieldOf(commit), encode(verdict))
      .pexpire(key, keptMs.pending)
      .exec();
  }

  async #text(lane: string): Promise<string> {
    return (await this.keyspace.redis.hget(this.#key(lane), "ledger")) ?? "";
  }

  #key(lane: string): string {
    return this.keyspace.key("commit-statuses", lane);
  }
}

/** One that this version cannot read is begun anew, so that it holds up no other lane. */
function decode(text: string): Ledger {
  return (text === "" ? undefined : json(Ledger).safeParse(text).data) ?? { entries: [] };
}

function encode({ state, description, deploy }: Verdict): string {
  return JSON.stringify({ state, description, deploy });
}

function fieldOf({ commit, repository }: GitCommit): string {
  return `${commit} ${repository}`;
}

function commitsAmong(fields: readonly string[]): GitCommit[] {
  return fields.flatMap((field) => {
    const [, commit, repository] = /^(\w+) (.+)$/.exec(field) ?? [];
    return commit && repository ? [{ repository, commit }] : [];
  });
}
