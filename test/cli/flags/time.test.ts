import { expect, test } from "vitest";
import { timeAhead } from "../../../src/cli/flags/time.ts";

const now = Date.parse("2031-12-20T00:00:00Z");

test.each([
  ["1h30m", "2031-12-20T01:30:00.000Z"],
  ["2031-12-21T08:00Z", "2031-12-21T08:00:00Z"],
  ["2031-12-21T08:00:30+01:00", "2031-12-21T08:00:30+01:00"],
])("--until takes %s", (value, time) => {
  expect(timeAhead(value, now)).toBe(time);
});

test.each([
  ["2031-12-21", "with its offset"],
  ["2031-12-21T08:00:00", "with its offset"],
  ["2032-02-30T08:00Z", "with its offset"],
  ["90", "or a duration"],
  ["999999999999d", "or a duration"],
  ["0s", "has passed"],
  ["2031-12-20T00:30+01:00", "has passed"],
])("--until refuses %s", (value, message) => {
  expect(() => timeAhead(value, now)).toThrow(message);
});
