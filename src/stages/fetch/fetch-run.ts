import { Reach } from "../../formats/reach.ts";
import type { AccessFields } from "../../model/spec/source-access.ts";
import type { Limits } from "../../sources/limits.ts";
import { limitsOf } from "../limits.ts";
import type { FollowedBase, StageContext } from "../stage.ts";
import { type Login, type LoginHost, readLogin } from "./login.ts";
import type { MergeSide } from "./merge/side.ts";

/** For a merge diff, it says which of the two sides is being fetched. */
export type FetchContext = StageContext & { side?: MergeSide };

/** What all views of one run have in common. */
interface Shared {
  bases: FollowedBase[];
  logins: Set<string>;
  reach: Reach;
}

/** One run of the fetch stage, or a view of it that is `lent` the login of one source or chart. */
export class FetchRun {
  constructor(
    readonly context: FetchContext,
    readonly limits: Limits,
    readonly lent?: Login,
    private readonly shared: Shared = { bases: [], logins: new Set(), reach: new Reach(limitsOf(context)) },
  ) {}

  /** Each address is held against it before a host or a cache is asked. */
  get reach(): Reach {
    return this.shared.reach;
  }

  /** The view in which to read a source or a chart with these fields. */
  async login(fields: AccessFields, host: LoginHost): Promise<FetchRun> {
    const login = await readLogin(fields, host, this.context);
    if (!login) return this;
    this.shared.logins.add(login.id);
    return new FetchRun(this.context, this.limits, login, this.shared);
  }

  /**
   * What a cache's key must add, so that no app without this view's login and reach finds the entry. It does so whatever the
   * host, since any may redirect to the login's.
   */
  get viewpoint(): string[] {
    return [...(this.lent ? [this.lent.id] : []), ...this.reach.viewpoint];
  }

  /** The same for what may have come through any view so far. */
  get allViewpoints(): string[] {
    return [...this.shared.logins, ...this.reach.viewpoint];
  }

  callHost<T>(host: string, work: () => Promise<T>): Promise<T> {
    return this.context.callHost(limitName(host), this.limits.hostConcurrency, work);
  }

  /** Comes before the ref is looked up, so that no push is missed: not one just after, nor one that mends this fetch. */
  async followBase(base: FollowedBase): Promise<void> {
    const { deploy, lane } = this.context;
    if (!deploy.kind.writes) return;
    this.shared.bases.push(base);
    await lane.followBases([base], "add");
  }

  /** For a fetch that has succeeded. One of another revision cannot tell which bases the app's own has. */
  async forgetOtherBases(): Promise<void> {
    const { deploy, lane } = this.context;
    const isNewest = deploy.options.ref === undefined && Object.keys(deploy.revisions).length === 0;
    if (deploy.kind.writes && isNewest) await lane.followBases(this.shared.bases, "replace");
  }
}

/** The name by which a host is limited and paused. */
export function limitName(host: string): string {
  return `git/${host}`;
}
