import { expect, test } from "vitest";
import { Pace } from "../../../../src/stages/apply/steps/pace.ts";

function crowded(count) {
  const pace = new Pace();
  for (let at = 0; at < count; at++) pace.nextDelay(60_000, 0);
  return pace;
}

test("a lone deploy looks again after a quarter of its wait, between 50 ms and 5 s", () => {
  expect([0, 4000, 60_000].map((waited) => new Pace().nextDelay(waited, 0))).toEqual([50, 1000, 5000]);
});

test("in a crowd, long waits are looked at less often, and short ones never wait twice as long", () => {
  expect(crowded(100).nextDelay(60_000, 0)).toBe(10_000);
  expect([0, 400, 60_000].map((waited) => crowded(500).nextDelay(waited, 0))).toEqual([50, 400, 30_000]);
});

test("a crowd that has gone no longer counts", () => {
  expect(crowded(500).nextDelay(60_000, 30_000)).toBe(5000);
});
