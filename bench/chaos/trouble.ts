import { setTimeout as sleep } from "node:timers/promises";

export const mishaps = ["times out", "answers 429", "answers 500"] as const;
export type Mishap = (typeof mishaps)[number];

/** Catches the next request that matches, and deals with it in place of the usual course. */
export class Traps<Request, Result> {
  readonly #set = new Set<{
    matches(request: Request): boolean;
    spring(request: Request): Promise<Result>;
  }>();

  /** Resolves once `handle` has. */
  next(matches: (request: Request) => boolean, handle: (request: Request) => Promise<Result>): Promise<void> {
    return new Promise((resolve, reject) => {
      const spring = (request: Request): Promise<Result> => {
        const handled = handle(request);
        handled.then(() => resolve(), reject);
        return handled;
      };
      this.#set.add({ matches, spring });
    });
  }

  /** Nothing if no trap is set for it. */
  spring(request: Request): Promise<Result> | undefined {
    const trap = [...this.#set].find(({ matches }) => matches(request));
    if (trap) this.#set.delete(trap);
    return trap?.spring(request);
  }
}

/** The status for a mishap. A host that times out says nothing for `silenceMs`, and then what a gateway would. */
export async function statusOf(mishap: Mishap, silenceMs: number): Promise<number> {
  if (mishap === "times out") return sleep(silenceMs, 504);
  return mishap === "answers 429" ? 429 : 500;
}
