import type { Command } from "commander";
import { text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { answer } from "../follow/answer.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description("Reject a deploy that waits for approval. No push offers the same changes again.")
    .argument("<id>", "a deploy that towline approvals lists")
    .requiredOption("--reason <text>", "shown to whoever asked for it", text);
  examples(command, { 'towline reject ID --reason "the migration is missing"': "turn it away" });
  command.action((id: string, { reason }: { reason: string }) =>
    withSession(command, terminal, (session) => answer(session, id, "reject", reason)),
  );
}
