import type { Command } from "commander";
import { describeFreeze } from "../../model/freeze.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { oneLine } from "../output/text.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description("End a freeze that towline freeze has set. The deploys that waited for it go on.")
    .argument("<id>", "a freeze that towline freezes lists");
  examples(command, { "towline unfreeze ID": "end it early" });
  command.action((id: string) =>
    withSession(command, terminal, async (session) => {
      const freeze = await (await session.client()).unfreeze(id);
      terminal.result({ freezes: [freeze] }, [oneLine(`Ended ${describeFreeze(freeze)}.`)]);
    }),
  );
}
