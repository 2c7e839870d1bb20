import { z } from "zod";
import { type Period, stepMs, stepsPerPeriod } from "../model/statistics.ts";
import type { Keyspace } from "./redis/keyspace.ts";
import type { Lua } from "./redis/script.ts";
import { Script } from "./redis/script.ts";

export const tallyLua: Lua = {
  files: ["store/lua/tallies"],
  constants: { stepLengths: Object.values(stepMs), stepsPerPeriod },
};

const add = new Script(tallyLua, "store/lua/add-tally");
const notePeaks = new Script(tallyLua, "store/lua/note-peaks");
const readSteps = new Script(tallyLua, "store/lua/read-steps");

const StepsReply = z.array(z.tuple([z.number(), z.array(z.string())]));

export type Counts = ReadonlyMap<string, number>;

/** Counts that all processes share: since Redis was empty, and for each step of the recent periods. */
export class Tallies {
  constructor(private readonly keyspace: Keyspace) {}

  /** Names must come from a fixed set: a total never expires. */
  async add(name: string): Promise<void> {
    await this.keyspace.run(add, name);
  }

  /** Keeps the highest value that each name has had in a step. */
  async notePeaks(values: Record<string, number>): Promise<void> {
    await this.keyspace.run(notePeaks, JSON.stringify(values));
  }

  async totals(): Promise<Counts> {
    const fields = await this.keyspace.redis.hgetall(this.keyspace.key("tallies"));
    return countsOf(Object.entries(fields).flat());
  }

  /** Oldest first. */
  async steps(period: Period): Promise<{ startedAt: number; counts: Counts }[]> {
    const steps = StepsReply.parse(await this.keyspace.run(readSteps, stepMs[period]));
    return steps.map(([startedAt, fields]) => ({ startedAt, counts: countsOf(fields) }));
  }
}

function countsOf(namesAndValues: readonly string[]): Counts {
  return new Map(
    namesAndValues.flatMap((name, at) => (at % 2 === 0 ? [[name, Number(namesAndValues[at + 1])]] : [])),
  );
}
