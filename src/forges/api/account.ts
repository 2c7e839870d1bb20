import pLimit, { type LimitFunction } from "p-limit";
import { Busy, TransientError } from "../../model/errors.ts";
import type { Leases } from "../../store/leases.ts";
import { pauseAskedBy, type Reply } from "./reply.ts";
import { UnansweredError } from "./transport.ts";

export type Pauses = Pick<Leases, "take" | "pause">;

/** So that the calls which wait behind a silent forge give up their places, and do not each wait for it in turn. */
const silencePauseMs = 5000;

/** The calls that are made with one entry's credentials. They take turns, and all processes keep the forge's pauses. */
export class Account {
  readonly #inTurn: LimitFunction;
  readonly #name: string;

  constructor(
    private readonly prefix: string,
    callsAtOnce: number,
    private readonly leases: Pauses,
  ) {
    this.#inTurn = pLimit(callsAtOnce);
    this.#name = `forge/${prefix}`;
  }

  call(send: () => Promise<Reply>): Promise<Reply> {
    return this.#inTurn(async () => {
      await this.#refuseWhilePaused();
      const reply = await send().catch(async (error: unknown) => {
        if (error instanceof UnansweredError && error.isTimeout)
          await this.leases.pause(this.#name, silencePauseMs);
        throw error;
      });
      const pauseMs = pauseAskedBy(reply);
      if (pauseMs) await this.leases.pause(this.#name, pauseMs);
      return reply;
    });
  }

  async #refuseWhilePaused(): Promise<void> {
    try {
      (await this.leases.take(this.#name, Number.MAX_SAFE_INTEGER))?.release();
    } catch (error) {
      if (!(error instanceof Busy)) throw error;
      throw new TransientError(`Calls for ${this.prefix} are paused, after a timeout or a rate limit.`, {
        retryAfterMs: error.retryAfterMs,
      });
    }
  }
}
