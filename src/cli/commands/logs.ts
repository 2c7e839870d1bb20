import type { Command } from "commander";
import type { LogLine } from "../../model/deploy.ts";
import { examples } from "../flags/help.ts";
import { logLine } from "../output/deploys.ts";
import type { Terminal } from "../output/terminal.ts";
import { watchInterrupts } from "../session/interrupt.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("<id>").option("-f, --follow", "keep printing until the deploy ends");
  examples(command, { "towline logs ID --follow": "watch a deploy that was started elsewhere" });
  command.action((id: string, flags: { follow?: boolean }) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      if (!flags.follow) {
        const logs = await client.logs(id);
        return terminal.result({ logs }, logs.map(logLine));
      }
      const logs: LogLine[] = [];
      terminal.result({ logs });
      const signal = watchInterrupts();
      for await (const event of client.events(id, { signal })) {
        if (event.type !== "log") continue;
        logs.push(event.line);
        terminal.print([logLine(event.line)]);
      }
      signal.throwIfAborted();
    }),
  );
}
