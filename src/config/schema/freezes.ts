import { CronExpressionParser } from "cron-parser";
import { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import { Duration, section, Text } from "./fields.ts";
import { Patterns } from "./server.ts";

const Time = z.iso.datetime({
  offset: true,
  error: 'must be a time with its offset, such as "2031-12-20T00:00:00Z" or "2031-12-20T00:00:00+01:00".',
});

const Cron = Text.superRefine((cron, context) => {
  const rule = 'must be a cron expression of five fields, such as "0 17 * * FRI".';
  // The parser would fill in missing fields, and choose a random value for H.
  if (cron.trim().split(/\s+/).length !== 5 || /\bH\b/.test(cron)) return context.addIssue(rule);
  try {
    CronExpressionParser.parse(cron).next();
  } catch (error) {
    context.addIssue(`${rule} ${messageOf(error)}.`);
  }
});

const TimeZone = Text.refine((timeZone) => {
  try {
    return !!new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    return false;
  }
}, "must be the name of a time zone, such as Europe/Berlin or UTC.");

const Freeze = section({
  name: Text,
  reason: Text.optional().describe("Shown to whoever the freeze refuses."),
  cron: Cron.optional().describe("When a recurring freeze begins."),
  duration: Duration.optional().describe("How long it lasts each time."),
  timeZone: TimeZone.optional().describe("For cron. By default UTC."),
  from: Time.optional().describe("When a dated freeze begins."),
  until: Time.optional(),
  apps: Patterns.optional().describe("Where * is any text. By default all."),
  targets: Patterns.optional().describe("Where * is any text. By default all."),
}).transform(({ cron, duration, timeZone, from, until, apps = ["*"], targets = ["*"], ...rest }, context) => {
  const scope = { ...rest, apps, targets };
  if (cron && duration && !from && !until)
    return { ...scope, cron, durationMs: duration, timeZone: timeZone ?? "UTC" };
  if (!from || !until || cron || duration !== undefined || timeZone) {
    context.addIssue("needs either cron and a duration, with an optional timeZone, or from and until.");
    return z.NEVER;
  }
  if (Date.parse(until) <= Date.parse(from))
    context.addIssue({ code: "custom", path: ["until"], message: "must be later than from." });
  return { ...scope, from: new Date(from).toISOString(), until: new Date(until).toISOString() };
});
export type FreezeConfig = z.infer<typeof Freeze>;

export const FreezesSetting = z.array(Freeze).describe("Times in which targets get no deploys.");
