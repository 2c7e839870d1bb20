// Runs in a process of its own, so that a hang or runaway memory ends only that.
import assert from "node:assert/strict";
import { ftruncateSync, openSync, writeSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { inflate, mutate } from "./mutate.ts";
import { Random } from "./random.ts";
import type { Target } from "./target.ts";

export interface Round {
  seed: number;
  /** Absent in the quick run, which tries a fixed number of small inputs. */
  until?: number;
  /** Holds each input while it is parsed, and so the fatal one afterwards. */
  inputFile: string;
  /** Holds the `Tally` so far, as JSON. */
  tallyFile: string;
  /** For one input. Processor time, unlike the clock's, does not depend on what else the machine does. */
  maxProcessorMs: number;
  maxMiB: number;
}

export interface Tally {
  inputs: number;
  accepted: number;
  processorMs: number;
}

const quickBytes = 8192;
const maxKept = 500;

/** What the runtime says, passed off as the parser's own error. */
const runtimeWords =
  /call stack|Invalid (?:string|array) length|Cannot read prop|is not (?:a function|iterable)/;

export async function fuzz(target: Target, round: Round) {
  const { seed, until } = round;
  const random = new Random(seed);
  const [inputFile, tallyFile] = [round.inputFile, round.tallyFile].map((path) => openSync(path, "w"));
  const progress = watch(round);
  const tally: Tally = { inputs: 0, accepted: 0, processorMs: 0 };
  // An input with an outcome not seen before has reached new code, so it is kept to be mutated further.
  const outcomes = new Set<string>();
  const kept: Buffer[] = [];
  const maxBytes = until ? target.maxBytes : quickBytes;
  const fresh = () => Buffer.from(target.generate(random, maxBytes));

  while (until ? Date.now() < until : tally.inputs < target.quickInputs) {
    let input: Buffer = kept.length > 0 && random.oneIn(4) ? random.pick(kept) : fresh();
    for (let left = random.pick([0, 0, 1, 1, 2, 5]); left > 0; left--)
      input = mutate(input, kept.length > 0 ? random.pick(kept) : input, target.tokens, random);
    if (random.oneIn(50)) input = inflate(input, random.size(maxBytes), target.tokens, random);

    tally.inputs++;
    overwrite(inputFile, input);
    overwrite(tallyFile, Buffer.from(JSON.stringify(tally)));
    Atomics.add(progress, 0, 1);
    const refusal = await refusalOf(target, input);
    if (refusal === undefined) tally.accepted++;
    const outcome = refusal?.slice(0, 200).replace(/".*"|\d+/gs, "") ?? "";
    if (!outcomes.has(outcome) && input.length < quickBytes) {
      if (outcomes.size < 100_000) outcomes.add(outcome);
      kept[kept.length < maxKept ? kept.length : random.below(maxKept)] = input;
    }
    const { user, system } = process.cpuUsage();
    tally.processorMs = Math.round((user + system) / 1000);
  }
  overwrite(tallyFile, Buffer.from(JSON.stringify(tally)));
}

async function refusalOf(target: Target, input: Buffer) {
  try {
    await target.run(input);
    assert.deepEqual(Object.keys(Object.prototype), [], "the input changed Object.prototype");
    return undefined;
  } catch (error) {
    if (!target.isRefusal(error) || error.message === "" || runtimeWords.test(error.message)) throw error;
    return error.message;
  }
}

function overwrite(file: number, content: Buffer) {
  writeSync(file, content, 0, content.length, 0);
  ftruncateSync(file, content.length);
}

/** Starts the thread that ends this process when one input takes too much. Gives the counter that it watches. */
function watch({ maxProcessorMs, maxMiB }: Round) {
  const progress = new Int32Array(new SharedArrayBuffer(4));
  const source = `(${watchdog})(process.getBuiltinModule("node:worker_threads").workerData)`;
  new Worker(source, { eval: true, workerData: { progress, maxProcessorMs, maxMiB } }).unref();
  return progress;
}

function watchdog({ progress, maxProcessorMs, maxMiB }) {
  let [input, startedAt] = [0, 0];
  const end = (reason: string) => {
    process.getBuiltinModule("node:fs").writeSync(2, reason);
    process.kill(process.pid, "SIGKILL");
  };
  setInterval(() => {
    const { user, system } = process.cpuUsage();
    const now = (user + system) / 1000;
    if (Atomics.load(progress, 0) !== input) [input, startedAt] = [Atomics.load(progress, 0), now];
    if (input > 0 && now - startedAt > maxProcessorMs)
      end(`A hang: over ${maxProcessorMs} ms of processor time.`);
    if (process.memoryUsage.rss() > maxMiB * 2 ** 20) end(`Runaway memory: over ${maxMiB} MiB.`);
  }, 50);
}
