import type { Command } from "commander";
import { ExitStatus } from "../exit-status.ts";
import { addKubeconfigFlags, type KubeconfigFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { type Style, styled, table } from "../output/text.ts";
import { type Check, runChecks } from "../session/checks.ts";
import { withSession } from "../session/session.ts";

const styles: Record<Check["state"], Style> = { ok: "green", warning: "yellow", failed: "red" };

export function define(command: Command, terminal: Terminal): void {
  command.description("Check the config, its secrets, programs, Redis, workers and clusters.");
  addKubeconfigFlags(command);
  examples(command, { "towline check --config production.yaml": "check a config before workers get it" });
  command.action((flags: KubeconfigFlags) =>
    withSession(command, terminal, async (session) => {
      const checks = await runChecks(session, flags);
      const rows = checks.map(({ name, state, message }) => [styled(styles[state], state), name, message]);
      terminal.result({ checks }, table(rows));
      if (checks.some(({ state }) => state === "failed")) terminal.status = ExitStatus.failed;
    }),
  );
}
