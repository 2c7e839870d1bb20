import type { FreezeStatus } from "../../model/freeze.ts";
import { headings, type Line, oneLine, styled, table } from "./text.ts";

export function freezeLines(freezes: readonly FreezeStatus[]): Line[] {
  return table([
    headings("FREEZE", "STATE", "APPS", "TARGETS", "FROM", "UNTIL", "SET BY", "REASON"),
    ...freezes.map(({ name, active, apps, targets, from, until, by, cron, timeZone, reason = "" }) => [
      name,
      active ? styled("yellow", "in force") : "to come",
      apps.join(","),
      targets.join(","),
      from,
      until,
      by ?? (cron ? `the config: ${cron}, ${timeZone}` : "the config"),
      oneLine(reason),
    ]),
  ]);
}
