import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { PermanentError } from "../../model/errors.ts";
import { Daemon } from "../../programs/daemon.ts";
import { packageDirectory } from "../../programs/directories.ts";
import type { Programs } from "../../programs/programs.ts";
import { redisAnswers } from "../../programs/redis-ping.ts";
import { freePort, loopback } from "../../sandbox/ports.ts";
import type { SandboxAddresses } from "../../sandbox/sandbox.ts";
import type { Terminal } from "../output/terminal.ts";

export interface SiteParts {
  terminal: Terminal;
  programs: Programs;
  signal: AbortSignal;
  sandbox: SandboxAddresses;
}

const executable = join(packageDirectory(), "dist", "bin", "main.js");

/** The demo's installation of Towline. Its programs see nothing of the user's, and end with it. */
export class Site {
  readonly #daemons: Daemon[] = [];
  /** The server's, once it runs. */
  url = "";

  private constructor(
    readonly parts: SiteParts,
    /** Holds the config, the repository and the state. It is also the commands' home. */
    readonly directory: string,
  ) {}

  static async with(parts: SiteParts, work: (site: Site) => Promise<void>): Promise<void> {
    const site = new Site(parts, await mkdtemp(join(tmpdir(), "towline-demo-")));
    try {
      await work(site);
    } finally {
      for (const daemon of site.#daemons.reverse()) await daemon.stop();
      await rm(site.directory, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  /** Gives its URL. */
  async startRedis(): Promise<string> {
    const port = await freePort();
    const args = ["--bind", loopback, "--port", `${port}`, "--dir", this.directory, "--appendonly", "yes"];
    const program = await this.parts.programs.locate("redis-server");
    await this.#start("redis-server", program, args, () => redisAnswers({ host: loopback, port }));
    return `redis://${loopback}:${port}`;
  }

  async startServer(): Promise<void> {
    const listen = `${loopback}:${await freePort()}`;
    this.url = `http://${listen}`;
    const args = [executable, "serve", "--listen", listen, "--config", join(this.directory, "towline.yaml")];
    await this.#start("towline", process.execPath, args, async () => (await fetch(`${this.url}/readyz`)).ok);
  }

  /** Resolves with the reason if the server or Redis stops. */
  async ended(): Promise<Error> {
    const first = await Promise.race(this.#daemons.map((daemon) => daemon.exited.then(() => daemon)));
    return first.failure("stopped");
  }

  /** Runs the real command. Its result is shown, or with --json given back. */
  async towline(args: string[], status = 0): Promise<string> {
    const { terminal, signal } = this.parts;
    const { TERM, NO_COLOR, FORCE_COLOR } = process.env;
    const { exitCode, stdout } = await execa(process.execPath, [executable, ...args], {
      cwd: this.directory,
      env: { TERM, NO_COLOR, FORCE_COLOR, ...this.#environment() },
      extendEnv: false,
      stdio: ["ignore", terminal.json ? "pipe" : "inherit", "inherit"],
      cancelSignal: signal,
      reject: false,
    });
    signal.throwIfAborted();
    if (exitCode !== status)
      throw new PermanentError(`The demo stopped: "towline ${args.join(" ")}" failed.`);
    return stdout ?? "";
  }

  async run(program: string, args: string[], cwd = this.directory): Promise<string> {
    const { programs, signal } = this.parts;
    const options = { cwd, env: this.#environment(), signal, timeoutMs: 30_000 };
    const { ending, stdout, stderr } = await programs.run(program, args, options);
    if (ending === "success") return stdout.toString().trim();
    throw new PermanentError(`"${program} ${args.join(" ")}" failed: ${stderr || ending}`);
  }

  async #start(name: string, file: string, args: string[], probe: () => Promise<boolean>): Promise<void> {
    const daemon = new Daemon(file, args, join(this.directory, `${name}.log`), {
      name,
      env: this.#environment(),
    });
    this.#daemons.push(daemon);
    await daemon.ready(probe, this.parts.signal);
  }

  #environment(): Record<string, string> {
    const { directory, parts } = this;
    return { PATH: parts.programs.path, HOME: directory, TMPDIR: directory, GIT_CONFIG_NOSYSTEM: "1" };
  }
}
