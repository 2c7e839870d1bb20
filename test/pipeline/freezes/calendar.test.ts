import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { isActive } from "../../../src/model/freeze.ts";
import { Calendar } from "../../../src/pipeline/freezes/calendar.ts";

function calendarOf(freeze) {
  const { freezes } = parseConfig({ freezes: [{ name: "f", ...freeze }] }, "/");
  return new Calendar(() => freezes);
}
const berlin = (cron, duration) => ({ cron, duration, timeZone: "Europe/Berlin" });

test.each([
  [berlin("0 17 * * FRI", "63h"), "2031-01-11T12:00Z", "2031-01-10T16:00Z", "2031-01-13T07:00Z"],
  [berlin("0 17 * * FRI", "63h"), "2031-07-11T15:00Z", "2031-07-11T15:00Z", "2031-07-14T06:00Z"],
  [berlin("0 17 * * FRI", "63h"), "2031-07-14T06:00Z", "2031-07-18T15:00Z", "2031-07-21T06:00Z"],
  // The clocks skip 02:30 on 30 March, and show it twice on 26 October.
  [berlin("30 2 * * *", "1h"), "2031-03-30T02:10Z", "2031-03-30T01:30Z", "2031-03-30T02:30Z"],
  [berlin("30 2 * * *", "30m"), "2031-10-26T01:10Z", "2031-10-27T01:30Z", "2031-10-27T02:00Z"],
  [
    { cron: "0 0 * * SAT,SUN", duration: "1d" },
    "2031-01-11T12:00Z",
    "2031-01-11T00:00Z",
    "2031-01-13T00:00Z",
  ],
  [
    { from: "2031-12-20T00:00:00+01:00", until: "2032-01-03T00:00:00Z" },
    "2031-01-01",
    "2031-12-19T23:00Z",
    "2032-01-03T00:00Z",
  ],
])("%j, asked at %s, is from %s until %s", (freeze, now, from, until) => {
  const iso = (time) => new Date(time).toISOString();
  expect(calendarOf(freeze).at(Date.parse(now))).toMatchObject([{ from: iso(from), until: iso(until) }]);
});

test("a nightly freeze follows the clocks of its zone, all year", () => {
  const zones = fc.constantFrom("Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata");
  const minutes = fc.integer({ min: 0, max: 365 * 24 * 60 });
  const check = (timeZone, minute) => {
    const now = Date.UTC(2031, 0, 1, 0, minute);
    const hour = Number(new Date(now).toLocaleString("en", { timeZone, hour: "numeric", hourCycle: "h23" }));
    const [freeze] = calendarOf({ cron: "0 18 * * *", duration: "5h", timeZone }).at(now);
    expect(isActive(freeze, now)).toBe(hour >= 18 && hour < 23);
  };
  fc.assert(fc.property(zones, minutes, check), { seed: 1, numRuns: 100 });
});

test.each([
  [{ cron: "0 17 * * FRI" }, "needs either cron and a duration"],
  [{ cron: "0 17 FRI", duration: "1h" }, "five fields"],
  [{ cron: "0 0 30 2 *", duration: "1h" }, "must be a cron expression"],
  [{ ...berlin("0 0 * * *", "1h"), timeZone: "Berlin" }, "name of a time zone"],
  [{ from: "2031-12-20", until: "2032-01-03T00:00:00Z" }, "with its offset"],
  [{ from: "2032-01-04T00:00:00Z", until: "2032-01-03T00:00:00Z" }, "later than from"],
])("%j is refused", (freeze, message) => {
  expect(() => calendarOf(freeze)).toThrow(message);
});
