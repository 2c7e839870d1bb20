import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../model/errors.ts";
import { attachEmbeddedRedis, type EmbeddedRedis } from "./embedded-redis.ts";
import type { Programs } from "./programs.ts";

const retryMs = 1000;

/** The embedded Redis, started again when it has died, by whichever of its users first tries to reconnect. */
export class RestartingRedis {
  #current: EmbeddedRedis | undefined;
  #restart: Promise<void> | undefined;
  #complaint = "";

  constructor(
    private readonly programs: Programs,
    private readonly stateDirectory: string,
    private readonly logger: Logger,
  ) {}

  /** Gives the function that finds the socket for a new connection. That one never throws. */
  async start(): Promise<() => Promise<string>> {
    const first = await attachEmbeddedRedis(this.programs, this.stateDirectory);
    this.#current = first;
    return async () => {
      if (this.#current && !this.#current.isAlive()) {
        this.#restart ??= this.#replace(this.#current).finally(() => {
          this.#restart = undefined;
        });
        await this.#restart;
      }
      return (this.#current ?? first).socket;
    };
  }

  /** Close connections first. */
  async release(): Promise<void> {
    await this.#restart;
    const last = this.#current;
    this.#current = undefined;
    await last?.release();
  }

  async #replace(dead: EmbeddedRedis): Promise<void> {
    try {
      await dead.release();
      this.#current = await attachEmbeddedRedis(this.programs, this.stateDirectory);
      this.#complaint = "";
      this.logger.warn("The embedded Redis had stopped, and has been started again.");
    } catch (error) {
      // The rest is the server's log, whose times differ at each attempt.
      const [complaint = ""] = messageOf(error).split("\n");
      if (complaint !== this.#complaint)
        this.logger.error(`The embedded Redis has stopped. Still trying to start it: ${messageOf(error)}`);
      this.#complaint = complaint;
      await delay(retryMs);
    }
  }
}
