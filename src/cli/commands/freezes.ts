import type { Command } from "commander";
import { examples } from "../flags/help.ts";
import { freezeLines } from "../output/freezes.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  examples(command, { "towline freezes": "see when the next freeze begins" });
  command.action(() =>
    withSession(command, terminal, async (session) => {
      const freezes = await (await session.client()).freezes();
      if (freezes.length === 0) terminal.note("No freeze is in force or to come.");
      terminal.result({ freezes }, freezes.length > 0 ? freezeLines(freezes) : []);
    }),
  );
}
