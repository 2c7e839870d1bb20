import type { Command } from "commander";
import { toolDirectories, toolPrefix } from "../../programs/directories.ts";
import {
  findInstaller,
  installPins,
  noInstaller,
  pinsToInstall,
  surveyTools,
} from "../../programs/toolchain.ts";
import { examples } from "../flags/help.ts";
import type { Terminal } from "../output/terminal.ts";
import { table } from "../output/text.ts";
import { watchInterrupts } from "../session/interrupt.ts";

export function define(command: Command, terminal: Terminal): void {
  const install = command
    .command("install")
    .summary("Add the programs that are missing or outdated")
    .description(
      "Add the programs that are missing or outdated, from conda-forge, with the micromamba, mamba or conda " +
        "that you have. They go into Towline's cache directory. git, ssh and ytt are yours to install.",
    )
    .action(() => installTools(terminal));
  for (const each of [command, install]) {
    examples(each, {
      "towline tools install": "get redis-server, kustomize, helm and the sandbox's programs",
    });
  }
}

async function installTools(terminal: Terminal): Promise<void> {
  const prefix = toolPrefix();
  let tools = await surveyTools(prefix, toolDirectories());
  const pins = pinsToInstall(tools);
  if (pins.length > 0) {
    const installer = await findInstaller();
    if (!installer) throw noInstaller(tools);
    terminal.note(`Installing ${pins.join(", ")} into ${prefix}`);
    await installPins(installer, prefix, pins, watchInterrupts());
    for (const { program, state, file } of tools) {
      if (state === "outdated" && !file?.startsWith(prefix)) {
        terminal.warn(
          `${file} is an older ${program}. Outside the sandbox, what is on PATH still comes first.`,
        );
      }
    }
    tools = await surveyTools(prefix, toolDirectories());
  }
  const rows = tools.map(({ program, version, file }) => [program, version ?? "", file ?? "missing"]);
  terminal.result({ installed: pins, tools }, table(rows));
}
