import type { Command } from "commander";
import { text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { answer } from "../follow/answer.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "Approve a deploy that waits for that. An approval that its step asks for holds for the whole step.",
    )
    .argument("<id>", "a deploy that towline approvals lists")
    .option("--reason <text>", "kept with the approval", text);
  examples(command, {
    "towline status ID": "read the diff first",
    'towline approve ID --reason "checked in staging"': "let it go on",
  });
  command.action((id: string, { reason }: { reason?: string }) =>
    withSession(command, terminal, (session) => answer(session, id, "approve", reason)),
  );
}
