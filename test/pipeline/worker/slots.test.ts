import { setImmediate as tick } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { Slots } from "../../../src/pipeline/worker/slots.ts";

test("a run that has lent its slot goes on only when one is free, or when it is stopped", async () => {
  const slots = new Slots(1, () => {});
  const runs = [new AbortController(), new AbortController(), new AbortController()];
  const back = [vi.fn(), vi.fn()];
  const lenders = [];
  for (const { signal } of runs.slice(0, 2)) {
    lenders.push(await slots.take(signal));
    lenders.at(-1).lend();
  }
  await slots.take(runs[2].signal);
  for (const [at, slot] of lenders.entries()) slot.reclaim().then(back[at]);
  const calls = async () => tick().then(() => back.map(({ mock }) => mock.calls.length));
  expect(await calls()).toEqual([0, 0]);
  runs[2].abort();
  expect(await calls()).toEqual([1, 0]);
  runs[1].abort();
  expect(await calls()).toEqual([1, 1]);
});

test("lending lets a pool have six times its slots in runs, and no more", async () => {
  const capacities = [];
  const slots = new Slots(2, (runs) => capacities.push(runs));
  const all = new AbortController();
  for (let run = 0; run < 10; run++) (await slots.take(all.signal)).lend();
  const last = new AbortController();
  (await slots.take(last.signal)).lend();
  expect(Math.max(...capacities)).toBe(12);
  all.abort();
  last.abort();
  expect(capacities.at(-1)).toBe(2);
});
