import type { Limits } from "../../sources/limits.ts";
import type { StageContext } from "../stage.ts";

/** One run of the fetch stage. */
export class FetchRun {
  readonly #holds = new Map<string, Promise<void>>();

  constructor(
    readonly context: StageContext,
    readonly limits: Limits,
  ) {}

  /** Takes the host's lease, once however often this run talks to it. */
  hold(host: string): Promise<void> {
    const hold = this.#holds.get(host) ?? this.context.hold(limitName(host), this.limits.hostConcurrency);
    this.#holds.set(host, hold);
    return hold;
  }
}

/** The name by which a host is limited and paused. */
export function limitName(host: string): string {
  return `git/${host}`;
}
