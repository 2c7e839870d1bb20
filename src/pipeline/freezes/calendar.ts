import { CronExpressionParser } from "cron-parser";
import type { FreezeConfig } from "../../config/schema/freezes.ts";
import type { Freeze } from "../../model/freeze.ts";

/** How many overlapping times of a recurring freeze are joined. At the end of the last, the gates are asked again. */
const mostJoined = 100;

/** The config's freezes as spans of time. They are worked out again only once one has ended. */
export class Calendar {
  #known: { configured: readonly FreezeConfig[]; from: number; until: number; freezes: Freeze[] } | undefined;

  constructor(private readonly configured: () => readonly FreezeConfig[]) {}

  /** Those that are in force at `now`, or come next. */
  at(now: number): readonly Freeze[] {
    const configured = this.configured();
    const known = this.#known;
    if (known?.configured === configured && known.from <= now && now < known.until) return known.freezes;
    const freezes = configured.map((one) => spanOf(one, now)).filter(({ until }) => Date.parse(until) > now);
    const until = Math.min(...freezes.map((freeze) => Date.parse(freeze.until)));
    this.#known = { configured, from: now, until, freezes };
    return freezes;
  }
}

/** A recurring freeze begins by the clocks of its time zone, and lasts for its duration however those change. */
function spanOf(freeze: FreezeConfig, now: number): Freeze {
  if (!("cron" in freeze)) return freeze;
  const { durationMs, ...rest } = freeze;
  // From well before, since the parser skips a time that the clocks jump over if it starts within that hour.
  const currentDate = now - durationMs - 3 * 3_600_000;
  const starts = CronExpressionParser.parse(freeze.cron, { tz: freeze.timeZone, currentDate });
  let from = starts.next().getTime();
  while (from + durationMs <= now) from = starts.next().getTime();
  let until = from + durationMs;
  for (let joined = 0; joined < mostJoined; joined++) {
    const next = starts.next().getTime();
    if (next > until) break;
    until = next + durationMs;
  }
  return { ...rest, from: new Date(from).toISOString(), until: new Date(until).toISOString() };
}
