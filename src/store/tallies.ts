import { z } from "zod";
import { type Period, stepMs, stepsPerPeriod } from "../model/statistics.ts";
import { type Keyspace, Script } from "./redis/keyspace.ts";

/** Lua for counting from within any script, so that a count costs no round trip and is as atomic as its cause. */
export const tallyFunctions = `
local function eachStep(change)
  for _, length in ipairs({${Object.values(stepMs).join(", ")}}) do
    local index = math.floor(now / length)
    local step = prefix .. "tallies:" .. length .. ":" .. index
    change(step)
    redis.call("PEXPIREAT", step, (index + ${stepsPerPeriod}) * length)
  end
end

local function addToTotal(name, amount) redis.call("HINCRBY", prefix .. "tallies", name, amount) end

local function tally(name, amount)
  addToTotal(name, amount)
  eachStep(function(step) redis.call("HINCRBY", step, name, amount) end)
end
`;

const add = new Script(`${tallyFunctions} tally(args[1], 1)`);

const notePeaks = new Script(`${tallyFunctions}
eachStep(function(step)
  for name, value in pairs(cjson.decode(args[1])) do
    if value > tonumber(redis.call("HGET", step, name) or -1) then redis.call("HSET", step, name, value) end
  end
end)
`);

const readSteps = new Script(`
local length, steps = args[1], {}
local last = math.floor(now / length)
for index = last - ${stepsPerPeriod - 1}, last do
  table.insert(steps, {index * length, redis.call("HGETALL", prefix .. "tallies:" .. length .. ":" .. index)})
end
return steps
`);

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
