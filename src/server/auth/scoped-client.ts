import type { Client, DeployQuery, DeployRequest, SubmitOptions } from "../../api/client.ts";
import type { Deploy, DeployEvent, LaneStatus, LogLine, ObjectDiff, PoolStatus } from "../../model/deploy.ts";
import { NotFoundError, noSuchDeploy } from "../../model/errors.ts";
import { hasRole, type Scope } from "../../model/grants.ts";
import type { JsonMap } from "../../model/json.ts";
import { defaultKind, kinds } from "../../model/kinds.ts";
import { checkOptions, fieldsSet } from "../../model/options.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { HttpError } from "../errors.ts";
import { withoutOtherApps } from "./other-apps.ts";
import { type Principal, seesLane } from "./principal.ts";
import {
  type KnownLane,
  requireRef,
  requireRepeatOf,
  requireRequest,
  requireRevisionOf,
  requireRole,
  requireRoleSomewhere,
  requireScope,
} from "./rights.ts";
import { checkSentSpecs, markUploads } from "./sent-specs.ts";

const scanSize = 200;

/**
 * A client that can do only what its principal may. Naming an app or a target outside its grants
 * is forbidden whether or not it exists, and a deploy outside them does not exist.
 */
export class ScopedClient implements Client {
  constructor(
    private readonly inner: Client,
    private readonly principal: Principal,
    private readonly pipeline: Pick<Pipeline, "config" | "withCatalogue">,
  ) {}

  async submit(request: DeployRequest, options?: SubmitOptions): Promise<Deploy[]> {
    const { principal } = this;
    const { app, ref, to, confirm, kind = defaultKind } = request;
    requireRoleSomewhere(principal, kinds[kind].role, `The kind "${kind}"`, "kind");
    requireScope(principal, { app });
    const listed = await this.pipeline.withCatalogue((catalogue) => catalogue.specs(app));
    const target = await this.#targets(request, listed);
    const lanes = target.map((name) => ({
      app,
      target: name,
      spec: listed?.find((one) => one.target === name),
    }));
    for (const lane of lanes) requireRequest(principal, lane, kind, fieldsSet(request));
    checkOptions(kind, request);
    checkSentSpecs(request, principal, { clusters: this.pipeline.config.clusters, listed });
    if (to !== undefined) await this.get(to);
    if (confirm !== undefined) {
      const diff = await this.get(confirm);
      // A rollback's diff inherits `ownSpec` from its release, which any deployer may restore.
      const isOwnRollback = kinds[diff.kind].purpose === "restore" && diff.trigger.by === principal.name;
      const asked = isOwnRollback ? { ...diff, ownSpec: false } : diff;
      requireRepeatOf(principal, await this.#lane(diff), asked, "confirm");
    }
    const promoted = request.promote ? await this.#promoted(app, request.promote) : undefined;
    for (const lane of lanes) {
      if (ref !== undefined) requireRef(principal, lane, ref, "ref");
      if (promoted) requireRevisionOf(principal, lane, promoted, "promote");
    }
    // By id, so that what is promoted is what was checked.
    const checked = { ...request, specs: markUploads(request.specs), target, promote: promoted?.id };
    return this.#shown(this.inner.submit(checked, { ...options, asAsked: request }));
  }

  async get(id: string): Promise<Deploy> {
    const deploy = await this.#shown(this.inner.get(id));
    if (this.#sees(deploy)) return deploy;
    throw noSuchDeploy(id);
  }

  async list({ limit = Number.POSITIVE_INFINITY, ...query }: DeployQuery): Promise<Deploy[]> {
    requireScope(this.principal, query);
    if (query.app !== undefined) await this.lanes(query.app);
    const seen: Deploy[] = [];
    let [before, size] = [query.before, Math.min(limit, scanSize)];
    for (;;) {
      const page = await this.#shown(this.inner.list({ ...query, before, limit: size }));
      seen.push(...page.filter((deploy) => this.#sees(deploy)));
      if (seen.length >= limit || page.length < size) return seen.slice(0, limit);
      [before, size] = [page.at(-1)?.id, scanSize];
    }
  }

  async lanes(app?: string): Promise<LaneStatus[]> {
    requireScope(this.principal, { app });
    return (await this.#shown(this.inner.lanes(app))).filter((lane) => seesLane(this.principal, lane));
  }

  async *events(id: string, options?: Parameters<Client["events"]>[1]): AsyncIterable<DeployEvent> {
    await this.get(id);
    for await (const event of this.inner.events(id, options)) yield withoutOtherApps(this.principal, event);
  }

  async logs(id: string): Promise<LogLine[]> {
    await this.get(id);
    return this.#shown(this.inner.logs(id));
  }

  async objects(id: string): Promise<JsonMap[]> {
    requireRole(this.principal, "admin", await this.get(id), "Objects hold secrets, so reading them");
    return this.inner.objects(id);
  }

  async diff(id: string): Promise<ObjectDiff[]> {
    await this.get(id);
    return this.inner.diff(id);
  }

  async dependencies(id: string): Promise<string[]> {
    await this.get(id);
    return this.inner.dependencies(id);
  }

  async cancel(id: string): Promise<Deploy> {
    requireRole(this.principal, "deployer", await this.get(id), "Cancelling");
    return this.#shown(this.inner.cancel(id));
  }

  async retry(id: string): Promise<Deploy> {
    const deploy = await this.get(id);
    requireRepeatOf(this.principal, await this.#lane(deploy), deploy, "id");
    return this.#shown(this.inner.retry(id));
  }

  pools(): Promise<PoolStatus[]> {
    return this.inner.pools();
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  async #shown<T>(answer: Promise<T>): Promise<T> {
    return withoutOtherApps(this.principal, await answer);
  }

  #sees(deploy: Deploy): boolean {
    return hasRole(this.principal, kinds[deploy.kind].shownTo ?? "viewer", deploy);
  }

  async #lane({ app, target }: Scope): Promise<KnownLane> {
    const spec = await this.pipeline.withCatalogue((catalogue) => catalogue.spec({ app, target }));
    return { app, target, spec };
  }

  /** Those that the request names, else all where the principal may ask for its kind. */
  async #targets(request: DeployRequest, listed: AppSpec[] | undefined): Promise<string[]> {
    const { app, target, specs, kind = defaultKind } = request;
    const { principal } = this;
    const named = target === undefined ? specs?.map((spec) => spec.target) : [target].flat();
    for (const name of named ?? []) requireScope(principal, { app, target: name });
    const lanes = specs ?? listed ?? (await this.inner.lanes(app));
    const own = lanes.filter((lane) => seesLane(principal, lane)).map((lane) => lane.target);
    if (own.length === 0)
      throw new HttpError(403, `${principal.name} has rights for no target of ${app}.`, "target");
    if (!named) {
      const allowed = own.filter((name) => hasRole(principal, kinds[kind].role, { app, target: name }));
      // With none, the refusal names a lane and the role that it takes.
      return allowed.length > 0 ? allowed : own;
    }
    const unknown = named.find((name) => !own.includes(name));
    if (unknown === undefined) return named;
    throw new NotFoundError(
      `${app} has no target ${JSON.stringify(unknown)}. Its targets: ${own.join(", ")}.`,
    );
  }

  async #promoted(app: string, from: string): Promise<Deploy> {
    const lanes = await this.lanes(app);
    const applied = lanes.find(({ target }) => target === from)?.applied;
    return this.get(applied?.id ?? from).catch((error: unknown) => {
      if (!(error instanceof NotFoundError)) throw error;
      const message = `${JSON.stringify(from)} is neither a deploy nor a target where ${app} has succeeded, among those that ${this.principal.name} sees.`;
      throw new HttpError(400, message, "promote");
    });
  }
}
