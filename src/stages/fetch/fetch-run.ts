import type { Limits } from "../../sources/limits.ts";
import type { FollowedBase, StageContext } from "../stage.ts";

/** One run of the fetch stage. */
export class FetchRun {
  readonly #bases: FollowedBase[] = [];

  constructor(
    readonly context: StageContext,
    readonly limits: Limits,
  ) {}

  callHost<T>(host: string, work: () => Promise<T>): Promise<T> {
    return this.context.callHost(limitName(host), this.limits.hostConcurrency, work);
  }

  /** Comes before the ref is looked up, so that no push is missed: not one just after, nor one that mends this fetch. */
  async followBase(base: FollowedBase): Promise<void> {
    const { deploy, lane } = this.context;
    if (!deploy.kind.writes) return;
    this.#bases.push(base);
    await lane.followBases([base], "add");
  }

  /** For a fetch that has succeeded. One of another revision cannot tell which bases the app's own has. */
  async forgetOtherBases(): Promise<void> {
    const { deploy, lane } = this.context;
    const isNewest = deploy.options.ref === undefined && Object.keys(deploy.revisions).length === 0;
    if (deploy.kind.writes && isNewest) await lane.followBases(this.#bases, "replace");
  }
}

/** The name by which a host is limited and paused. */
export function limitName(host: string): string {
  return `git/${host}`;
}
