import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { execa, type ResultPromise } from "execa";
import { z } from "zod";
import { executable, type Keys } from "../rig.ts";
import type { Traps } from "./traps.ts";

const Line = z.object({ msg: z.string(), deploy: z.string() });

/** A line that a process has logged about a deploy. */
export type Remark = z.infer<typeof Line> & { member: Member };

/** A server or a worker, with a disk of its own. Like a pod, it is started again whenever it ends. */
export class Member {
  /** How each life ended that no one put an end to. */
  readonly crashes: string[] = [];
  /** All that its lives wrote. */
  readonly log: string;
  #life: ResultPromise | undefined;
  #supervision: Promise<void> | undefined;
  #stopped = false;
  #freezes = 0;

  constructor(
    readonly name: string,
    private readonly home: string,
    private readonly args: string[],
    private readonly remarks: Traps<Remark, void>,
  ) {
    this.log = join(home, "log");
  }

  async start(config: Keys, env: Record<string, string>): Promise<void> {
    await mkdir(this.home, { recursive: true });
    await writeFile(join(this.home, "towline.yaml"), JSON.stringify(config));
    this.#supervision = this.#supervise({ ...env, TOWLINE_HOME: this.home, TOWLINE_LOG_LEVEL: "debug" });
  }

  signal(signal: "SIGKILL" | "SIGTERM"): void {
    this.#life?.kill(signal);
  }

  /** Keeps it stopped until `work` has ended, and whatever else froze it. */
  async frozen<T>(work: () => Promise<T>): Promise<T> {
    this.#freezes++;
    this.#life?.kill("SIGSTOP");
    try {
      return await work();
    } finally {
      if (--this.#freezes === 0) this.#life?.kill("SIGCONT");
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.signal("SIGKILL");
    await this.#supervision;
  }

  async #supervise(env: Record<string, string>): Promise<void> {
    const log = createWriteStream(this.log);
    while (!this.#stopped) {
      const life = execa(process.execPath, [executable, ...this.args], {
        cwd: this.home,
        env,
        all: true,
        // No other signal ends one that is frozen when this process is stopped.
        killSignal: "SIGKILL",
        reject: false,
      });
      this.#life = life;
      life.all.pipe(log, { end: false });
      createInterface(life.all).on("line", (line) => this.#overhear(line));
      const { signal, exitCode, all } = await life;
      // A worker does not wait for a Redis that is away when it starts.
      const neverBegan = !all.includes("Worker ready") && all.includes("Cannot reach Redis");
      if (signal !== "SIGKILL" && !neverBegan)
        this.crashes.push(`${this.name} ended with ${signal ?? exitCode}: ${all.slice(-500)}`);
    }
    await once(log.end(), "close");
  }

  #overhear(text: string): void {
    const line = /^{.*}$/.test(text) ? Line.safeParse(JSON.parse(text)).data : undefined;
    if (line) void this.remarks.spring({ ...line, member: this });
  }
}
