import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { UsageError } from "../model/errors.ts";
import { packageDirectory } from "../programs/directories.ts";
import { commands } from "./command-table.ts";
import { ExitStatus } from "./exit-status.ts";
import { examples } from "./flags/help.ts";
import { Terminal } from "./output/terminal.ts";

/** Runs one command line, and ends the process. */
export async function run(args: readonly string[]): Promise<never> {
  const terminal = new Terminal({ json: args.includes("--json") });
  const crash = (error: unknown): Promise<never> => {
    terminal.fail(error);
    return terminal.exit();
  };
  process.on("uncaughtException", crash);
  try {
    const words = args[0] === "help" ? [...args.slice(1), "--help"] : args;
    await buildProgram(terminal).parseAsync(words, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) terminal.fail(error);
    else if (error.exitCode !== ExitStatus.done) terminal.fail(usageErrorOf(error));
  }
  return terminal.exit();
}

function buildProgram(terminal: Terminal): Command {
  const program = new Command("towline")
    .description("Deploys Kubernetes apps through four stages: fetch, render, resolve and apply.")
    .option("--config <file>", "the config (default: $TOWLINE_CONFIG, else ./towline.yaml)")
    .option("--server <url>", "use this server, with $TOWLINE_TOKEN or your login, in place of a config")
    .option("--json", "print the result, or the failure, as one JSON document")
    .option("--verbose", "show deploys' logs while they run")
    .version(ownVersion(), "-V, --version", "print the version")
    .helpOption("-h, --help", "show help")
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  examples(program, {
    "towline demo": "take a tour on a local cluster",
    "towline deploy shop --from ./deploy": "deploy a directory to the current context",
    "towline deploy shop --target staging": "deploy an app from towline.yaml",
    "towline deploy --help": "see a command's flags and examples",
  });
  for (const [heading, group] of Object.entries(commands)) {
    for (const [name, { summary, load }] of Object.entries(group)) {
      const command = program.command(name).helpGroup(heading).summary(summary).description(`${summary}.`);
      program.hook("preSubcommand", async (_program, chosen) => {
        if (chosen === command) (await load()).define(command, terminal);
      });
    }
  }
  return program;
}

function usageErrorOf({ code, message }: CommanderError): UsageError {
  if (code === "commander.help") return new UsageError("Name a command.");
  const [problem = "", ...hints] = message.replace(/^error: /, "").split("\n");
  const hint = hints.join(" ").replace(/^\((.*)\)$/, "$1") || "See --help.";
  return new UsageError(`${problem.charAt(0).toUpperCase()}${problem.slice(1).replace(/\.?$/, ".")} ${hint}`);
}

function ownVersion(): string {
  return JSON.parse(readFileSync(join(packageDirectory(), "package.json"), "utf8")).version;
}
