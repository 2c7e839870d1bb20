import type { Limits } from "../../sources/limits.ts";
import type { StageContext } from "../stage.ts";

/** One run of the fetch stage. */
export class FetchRun {
  constructor(
    readonly context: StageContext,
    readonly limits: Limits,
  ) {}

  callHost<T>(host: string, work: () => Promise<T>): Promise<T> {
    return this.context.callHost(limitName(host), this.limits.hostConcurrency, work);
  }
}

/** The name by which a host is limited and paused. */
export function limitName(host: string): string {
  return `git/${host}`;
}
