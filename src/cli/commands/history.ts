import type { Command } from "commander";
import { addTargetFlag, positiveInteger } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { historyLines } from "../output/status.ts";
import type { Terminal } from "../output/terminal.ts";
import { atTargets, knownLanes } from "../select/known-lanes.ts";
import { unknownApp } from "../select/selection.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("<app>");
  addTargetFlag(command);
  command.option("--limit <count>", "at most this many deploys", positiveInteger, 100);
  examples(command, { "towline history shop -t production": "find a deploy for rollback --to" });
  command.action((app: string, { target, limit }: { target?: string[]; limit: number }) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      const lanes = await knownLanes(session, app);
      if (!lanes) throw unknownApp(session, app, "No deploy has that app either.");
      const pages = await Promise.all(
        atTargets(lanes, target).map(({ target }) => client.list({ app, target, limit })),
      );
      const deploys = pages
        .flat()
        .sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))
        .slice(0, limit);
      if (deploys.length === 0) terminal.note(`${app} has no deploys yet.`);
      terminal.result({ deploys }, deploys.length > 0 ? historyLines(deploys, Date.now()) : []);
    }),
  );
}
