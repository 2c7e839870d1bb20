import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Command } from "commander";
import { execa } from "execa";
import { stringify } from "yaml";
import { PermanentError } from "../model/errors.ts";
import { packageDirectory, toolDirectories } from "../programs/directories.ts";
import { Programs } from "../programs/programs.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { examples } from "./help.ts";
import { watchInterrupts } from "./interrupt.ts";
import type { Terminal } from "./output/terminal.ts";
import { styled } from "./output/text.ts";

interface Tour {
  terminal: Terminal;
  programs: Programs;
  signal: AbortSignal;
  /** Holds the config, the repository and the state. It is also the commands' home. */
  directory: string;
}

const executable = fileURLToPath(new URL("main.js", import.meta.url));

export function define(command: Command, terminal: Terminal): void {
  command.description(
    "Deploy an example app from git to a sandbox, change it and deploy it again. " +
      "It uses neither your kubeconfig nor your state, and leaves nothing behind.",
  );
  examples(command, { "towline demo": "see the pipeline at work" });
  command.action(async () => {
    const signal = watchInterrupts();
    const programs = new Programs(toolDirectories(), { pinnedFirst: true });
    for (const name of ["git", "redis-server"]) await programs.locate(name);
    terminal.print([
      [styled("bold", "Starting a sandbox: a real Kubernetes control plane, on loopback.")],
      "Its node is simulated, and runs no containers.",
    ]);
    const sandbox = await startSandbox(programs, { signal });
    try {
      const directory = await mkdtemp(join(tmpdir(), "towline-demo-"));
      await takeTour({ terminal, programs, signal, directory }, sandbox.addresses.kubeconfig).finally(() =>
        rm(directory, { recursive: true, force: true }),
      );
    } finally {
      await sandbox.stop();
    }
    terminal.print(["", 'The sandbox is gone again. For one that stays up, run "towline sandbox".']);
  });
}

async function takeTour(tour: Tour, kubeconfig: string): Promise<void> {
  const say = (text: string): void => tour.terminal.print(["", [styled("bold", text)]]);
  const repository = join(tour.directory, "shop");
  await cp(join(packageDirectory(), "examples", "kustomize"), repository, { recursive: true });
  await git(tour, repository, "init", "--quiet");
  await commit(tour, repository, "Open the shop");

  const source = { git: pathToFileURL(repository).href, path: "overlays/staging" };
  const shop = { source, namespace: "shop", cluster: "sandbox" };
  const config = stringify({ clusters: { sandbox: { kubeconfig } }, apps: { shop } });
  await writeFile(join(tour.directory, "towline.yaml"), config);
  say("A git repository holds a Kustomize app, and towline.yaml says where it runs.");
  tour.terminal.print([config.trimEnd()]);

  say("The first deploy creates its objects, and waits until they are ready.");
  await show(tour, ["deploy", "shop"]);

  const deployment = join(repository, "base", "deployment.yaml");
  await writeFile(deployment, (await readFile(deployment, "utf8")).replace("nginx:1.27", "nginx:1.28"));
  await commit(tour, repository, "Move to nginx 1.28");
  say("A commit changes the image. This is what a deploy would do.");
  await show(tour, ["diff", "shop"], 1);

  say("The second deploy writes only what changed.");
  await show(tour, ["deploy", "shop"]);

  say("Towline remembers what runs where, and how it got there.");
  await show(tour, ["status"]);
  await show(tour, ["history", "shop"]);
  if (tour.terminal.json)
    tour.terminal.result(JSON.parse(await towline(tour, ["history", "shop", "--json"], 0)));
}

async function show(tour: Tour, args: string[], status = 0): Promise<void> {
  tour.terminal.print([[styled("cyan", `$ towline ${args.join(" ")}`)]]);
  await towline(tour, args, status);
}

/** Runs the real command. Its result is shown, or with --json given back. */
async function towline(tour: Tour, args: string[], status: number): Promise<string> {
  const { directory, signal } = tour;
  const { TERM, NO_COLOR, FORCE_COLOR, TMPDIR } = process.env;
  const own = { PATH: tour.programs.path, HOME: directory, TOWLINE_HOME: join(directory, "state") };
  const { exitCode, stdout } = await execa(process.execPath, [executable, ...args], {
    cwd: directory,
    env: { TERM, NO_COLOR, FORCE_COLOR, TMPDIR, ...own },
    extendEnv: false,
    stdio: ["ignore", tour.terminal.json ? "pipe" : "inherit", "inherit"],
    cancelSignal: signal,
    reject: false,
  });
  signal.throwIfAborted();
  if (exitCode !== status) throw new PermanentError(`The demo stopped: "towline ${args.join(" ")}" failed.`);
  return stdout ?? "";
}

async function commit(tour: Tour, repository: string, message: string): Promise<void> {
  await git(tour, repository, "add", "--all");
  const settings = ["user.name=Demo", "user.email=demo@example.com", "maintenance.auto=false"];
  await git(tour, repository, ...settings.flatMap((setting) => ["-c", setting]), "commit", "-m", message);
}

async function git({ programs, signal }: Tour, cwd: string, ...args: string[]): Promise<void> {
  const env = { GIT_CONFIG_NOSYSTEM: "1" };
  const { ending, stderr } = await programs.run("git", args, { cwd, env, signal, timeoutMs: 30_000 });
  if (ending !== "success") throw new PermanentError(`"git ${args.join(" ")}" failed: ${stderr || ending}`);
}
