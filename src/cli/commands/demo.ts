import { once } from "node:events";
import type { Command } from "commander";
import { toolDirectories } from "../../programs/directories.ts";
import { Programs } from "../../programs/programs.ts";
import { startSandbox } from "../../sandbox/sandbox.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { styled } from "../output/text.ts";
import { watchInterrupts } from "../session/interrupt.ts";
import { Site } from "../tour/site.ts";
import { takeTour } from "../tour/tour.ts";

export function define(command: Command, terminal: Terminal): void {
  command.description(
    "Run a server on a sandbox, deploy an example app, promote a commit from staging to production, update an image, and see the app heal after a hand edit. " +
      "On a terminal it then stays up until Ctrl-C. " +
      "It uses neither your kubeconfig nor your state, and leaves nothing behind.",
  );
  examples(command, { "towline demo": "see the pipeline at work" });
  command.action(async () => {
    const signal = watchInterrupts();
    const programs = new Programs(toolDirectories(), { pinnedFirst: true });
    for (const name of ["git", "kubectl", "redis-server"]) await programs.locate(name);
    terminal.print([
      [styled("bold", "Starting a sandbox: a real Kubernetes control plane and a registry, on loopback.")],
      "Its node is simulated, and runs no containers.",
    ]);
    const sandbox = await startSandbox(programs, { signal });
    try {
      await Site.with({ terminal, programs, signal, sandbox: sandbox.addresses }, async (site) => {
        await takeTour(site, terminal);
        terminal.print(["", [styled("bold", "The dashboard is at "), styled("cyan", site.url)]]);
        if (terminal.json || !process.stdout.isTTY) return;
        terminal.print([
          `Commands work too, in another terminal: towline status --server ${site.url}`,
          "Press Ctrl-C to stop.",
        ]);
        const failure =
          signal.aborted || (await Promise.race([sandbox.ended, site.ended(), once(signal, "abort")]));
        if (failure instanceof Error) throw failure;
      });
    } finally {
      await sandbox.stop();
    }
    terminal.print([
      "",
      'The server and the sandbox are gone again. For a cluster that stays up, run "towline sandbox".',
    ]);
  });
}
