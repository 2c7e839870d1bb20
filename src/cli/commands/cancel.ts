import type { Command } from "commander";
import { examples } from "../flags/help.ts";
import { outcomeLine } from "../output/deploys.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description("Stop unfinished deploys. What they have applied stays, and nothing more is pruned.")
    .argument("<ids...>");
  examples(command, { "towline cancel ID": "stop a deploy that towline status shows" });
  command.action((ids: string[]) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      const results = await Promise.allSettled(ids.map((id) => client.cancel(id)));
      const deploys = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
      for (const result of results) if (result.status === "rejected") terminal.fail(result.reason);
      terminal.result({ deploys }, deploys.map(outcomeLine));
    }),
  );
}
