import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { toolDirectories } from "../../programs/directories.ts";
import { Programs } from "../../programs/programs.ts";
import { type Faults, parseFault } from "../../sandbox/faults.ts";
import { type SandboxAddresses, startSandbox } from "../../sandbox/sandbox.ts";
import { ExitStatus } from "../exit-status.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { type Line, styled, table } from "../output/text.ts";
import { watchInterrupts } from "../session/interrupt.ts";

const nodeNotice = "Its node is simulated: it runs no containers, and only marks pods as running or failing.";

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      `Run a real Kubernetes control plane and a registry on loopback, until Ctrl-C. ${nodeNotice}`,
    )
    .option(
      "--fail-image <image[=fault]>",
      "fail the pods of this image, with pull-error (the default), crash, crash-CODE or never-ready; repeatable",
      addFault,
    );
  examples(command, {
    "towline sandbox": "get a cluster to try things on",
    "towline sandbox --fail-image registry.example.com/web:2.0=crash": "rehearse a release that crashes",
    "towline sandbox --json": "print its addresses on one line, once it is ready",
  });
  command.action(async ({ failImage }: { failImage?: Faults }) => {
    const signal = watchInterrupts();
    const programs = new Programs(toolDirectories(), { pinnedFirst: true });
    terminal.note("Starting the sandbox.");
    const sandbox = await startSandbox(programs, { faults: failImage, signal });
    try {
      // A script needs the document now, and the terminal would keep it until the command ends.
      if (terminal.json) process.stdout.write(`${JSON.stringify(sandbox.addresses)}\n`);
      terminal.print(instructions(sandbox.addresses));
      terminal.note(nodeNotice, "Press Ctrl-C to stop it and discard all that it holds.");
      const failure = signal.aborted || (await Promise.race([sandbox.ended, once(signal, "abort")]));
      if (failure instanceof Error) {
        terminal.error(failure.message);
        terminal.status = ExitStatus.failed;
      }
    } finally {
      await sandbox.stop();
    }
  });
}

function addFault(text: string, earlier: Faults = new Map()): Faults {
  const [image, name = "pull-error", ...rest] = text.split("=");
  const fault = parseFault(name);
  if (image && fault && rest.length === 0) return new Map(earlier).set(image, fault);
  throw new InvalidArgumentError(
    "Give IMAGE or IMAGE=FAULT, where FAULT is pull-error, crash, crash-CODE or never-ready.",
  );
}

function instructions({ kubeconfig, server, registry, directory }: SandboxAddresses): Line[] {
  return [
    [styled("green", "The sandbox is ready.")],
    ...table([
      ["  API server", server],
      ["  Registry", `${registry} (plain HTTP)`],
      ["  Logs", directory],
    ]),
    "",
    "To use it, in another terminal:",
    `  export KUBECONFIG='${kubeconfig.replaceAll("'", "'\\''")}'`,
    "  towline deploy hello --from DIRECTORY -n hello",
    "",
  ];
}
