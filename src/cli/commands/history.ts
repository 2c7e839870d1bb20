import type { Command } from "commander";
import { addPlaceFlags, type PlaceFlags, positiveInteger } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { lanesToShow } from "../follow/recall.ts";
import { historyLines } from "../output/status.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("<app>", "the app; with -n and a cluster, it need not be in the config");
  command.option("--limit <count>", "at most this many deploys", positiveInteger, 100);
  addPlaceFlags(command);
  examples(command, { "towline history shop -t production": "find a deploy for rollback --to" });
  command.action((app: string, { limit, ...flags }: PlaceFlags & { limit: number }) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      const lanes = await lanesToShow(session, app, flags, "No deploy has that app either.");
      const pages = await Promise.all(lanes.map(({ target }) => client.list({ app, target, limit })));
      const deploys = pages
        .flat()
        .sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))
        .slice(0, limit);
      if (deploys.length === 0) terminal.note(`${app} has no deploys yet.`);
      terminal.result({ deploys }, deploys.length > 0 ? historyLines(deploys, Date.now()) : []);
    }),
  );
}
