import { type Command, InvalidArgumentError } from "commander";
import { Duration } from "../../config/schema/fields.ts";
import { type AuditEvent, AuditFilter } from "../../model/audit.ts";
import { positiveInteger, text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { oneLine, type Span, type Style, styled, table } from "../output/text.ts";
import { withSession } from "../session/session.ts";

/** For people. A program that asks for JSON gets all, unless it sets a limit. */
const defaultLimit = 100;

const styles: Record<string, Style | undefined> = {
  succeeded: "green",
  failed: "red",
  halted: "red",
  refused: "yellow",
  denied: "yellow",
};

export function define(command: Command, terminal: Terminal): void {
  command
    .description("List who did what, when, why and with what outcome, newest first.")
    .option("--since <time>", "a time, a date, or how long ago, such as 12h or 7d", pastTime)
    .option("--until <time>", "likewise", pastTime)
    .option("--by <name>", "only this person's or token's; * is any text", text)
    .option("--app <name>", "only this app's; * is any text", text)
    .option("-t, --target <name>", "only this target's; * is any text", text)
    .option(
      "--limit <count>",
      `at most this many (default: ${defaultLimit}; with --json, all)`,
      positiveInteger,
    );
  examples(command, {
    "towline audit --target production --since 7d": "see what reached production this week",
    "towline audit --json": "export the whole log",
  });
  command.action((flags: AuditFilter & { limit?: number }) =>
    withSession(command, terminal, async (session) => {
      const {
        since,
        until,
        by,
        app,
        target,
        limit = terminal.json ? Number.POSITIVE_INFINITY : defaultLimit,
      } = flags;
      const found = await (await session.client()).audit({ since, until, by, app, target, limit: limit + 1 });
      const events = found.slice(0, limit);
      const heading = ["TIME", "BY", "ACTION", "OUTCOME", "APP", "TARGET", "ID", "DETAILS"];
      const rows = [heading.map((name) => styled("dim", name)), ...events.map(rowOf)];
      terminal.result({ events }, events.length > 0 ? table(rows) : []);
      if (events.length === 0) terminal.note("The audit log has no such entry.");
      if (found.length > limit) terminal.note(`These are the newest ${limit}. For more, raise --limit.`);
    }),
  );
}

function pastTime(value: string): string {
  const agoMs = Duration.safeParse(value).data;
  if (agoMs !== undefined) return new Date(Math.max(0, Date.now() - agoMs)).toISOString();
  if (AuditFilter.shape.since.safeParse(value).success) return value;
  throw new InvalidArgumentError(
    "It must be a time such as 2031-12-20T17:00:00Z, a date, or a duration such as 12h.",
  );
}

function rowOf(event: AuditEvent): (string | Span)[] {
  const { time, by, action, outcome, app, apps, target, targets, deploy, rollout, freeze } = event;
  const { revision, ref, options, until, route, from, reason } = event;
  const details = [
    revision?.replace(/^sha256:/, "").slice(0, 12),
    ref && `ref ${ref}`,
    options && `with ${options.join(", ")}`,
    until && `until ${until}`,
    route,
    from && `from ${from}`,
    reason,
  ];
  // A name is a caller's text, and must not pass for another line.
  return [
    time.replace(/\.\d+Z$/, "Z"),
    oneLine(by),
    action,
    styled(styles[outcome], outcome),
    oneLine(app ?? apps?.join(",") ?? ""),
    oneLine(target ?? targets?.join(",") ?? ""),
    deploy ?? rollout ?? freeze ?? "",
    oneLine(details.filter(Boolean).join(" · ")),
  ];
}
