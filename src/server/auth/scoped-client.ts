import type {
  AnswerOptions,
  AuditQuery,
  Client,
  DeployQuery,
  DeployRequest,
  RolloutQuery,
  SubmitOptions,
} from "../../api/client.ts";
import type { Decision } from "../../model/approval.ts";
import type { AuditEvent, AuditScope } from "../../model/audit.ts";
import type { Deploy, DeployEvent, LaneStatus, LogLine, ObjectDiff, PoolStatus } from "../../model/deploy.ts";
import { NotFoundError, noSuchDeploy, noSuchFreeze, noSuchRollout } from "../../model/errors.ts";
import { type FreezeRequest, type FreezeStatus, patternsOf } from "../../model/freeze.ts";
import { hasRole, type Scope } from "../../model/grants.ts";
import type { JsonMap } from "../../model/json.ts";
import { defaultKind, kinds } from "../../model/kinds.ts";
import { checkOptions, fieldsSet } from "../../model/options.ts";
import { matchesPattern } from "../../model/pattern.ts";
import type { Rollout } from "../../model/rollout.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { laneName } from "../../pipeline/lanes/lane.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { HttpError } from "../errors.ts";
import { approverIn } from "./approvers.ts";
import { auditEventAsSeenBy, seesAuditScope } from "./audit-view.ts";
import { freezeAsSeenBy, requireRoleOver, rolloutAsSeenBy } from "./many-lanes.ts";
import { withoutOtherApps } from "./other-apps.ts";
import { type Principal, seesEveryLane, seesLane } from "./principal.ts";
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
    const listed = await this.pipeline.withCatalogue(async (catalogue) => {
      const named = request.target ?? request.specs?.map(({ target }) => target);
      const all = [...((await catalogue.specs(app)) ?? []), ...(await catalogue.previews.named(app, named))];
      return all.length > 0 ? all : undefined;
    });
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
    if (deploy.rollout) await this.#requireRetryOf(deploy.rollout);
    else requireRepeatOf(this.principal, await this.#lane(deploy), withoutOverride(deploy), "id");
    return this.#shown(this.inner.retry(id));
  }

  /** Whom a rule names needs only to see the deploy. */
  async answer(id: string, decision: Decision, { reason }: AnswerOptions = {}): Promise<Deploy> {
    const approver = approverIn(this.principal, await this.get(id));
    return this.#shown(this.inner.answer(id, decision, { reason, approver }));
  }

  async rollouts(query: RolloutQuery = {}): Promise<Rollout[]> {
    const { principal } = this;
    requireScope(principal, { app: query.app });
    const found = await this.inner.rollouts({ ...query, only: (one) => !!rolloutAsSeenBy(principal, one) });
    return found.flatMap((rollout) => rolloutAsSeenBy(principal, rollout) ?? []);
  }

  async rollout(id: string): Promise<Rollout> {
    const seen = rolloutAsSeenBy(this.principal, await this.inner.rollout(id));
    if (seen) return seen;
    throw noSuchRollout(id);
  }

  async cancelRollout(id: string): Promise<Rollout> {
    await this.#requireAllOf(id, "Cancelling a rollout");
    return this.#shown(this.inner.cancelRollout(id));
  }

  async retryRollout(id: string): Promise<Rollout> {
    await this.#requireRetryOf(id);
    return this.#shown(this.inner.retryRollout(id));
  }

  async freezes(): Promise<FreezeStatus[]> {
    return (await this.inner.freezes()).flatMap((freeze) => freezeAsSeenBy(this.principal, freeze) ?? []);
  }

  async freeze(request: FreezeRequest): Promise<FreezeStatus> {
    requireRoleOver(this.principal, "admin", patternsOf(request), "A freeze");
    return this.inner.freeze(request);
  }

  async unfreeze(id: string): Promise<FreezeStatus> {
    const freeze = (await this.inner.freezes()).find((one) => (one.id ?? one.name) === id);
    if (!freeze || !freezeAsSeenBy(this.principal, freeze)) throw noSuchFreeze(id);
    requireRoleOver(this.principal, "admin", freeze, "Ending a freeze");
    return this.inner.unfreeze(id);
  }

  async audit(query: AuditQuery = {}): Promise<AuditEvent[]> {
    const { principal } = this;
    const [app, target] = [query.app, query.target].map((name) => (name?.includes("*") ? undefined : name));
    requireScope(principal, { app, target });
    const only = (scope: AuditScope): boolean => seesAuditScope(principal, scope);
    const events = await this.inner.audit({ ...query, only: seesEveryLane(principal) ? undefined : only });
    return events.map((event) => auditEventAsSeenBy(principal, event));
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

  /** Gives the rollout's deploys. */
  async #requireAllOf(id: string, subject: string): Promise<string[]> {
    await this.rollout(id);
    const { app, steps } = await this.inner.rollout(id);
    const members = steps.flatMap(({ targets }) => targets);
    requireRoleOver(
      this.principal,
      "deployer",
      { apps: [app], targets: members.map(({ target }) => target) },
      subject,
    );
    return members.map(({ deploy }) => deploy);
  }

  async #requireRetryOf(rollout: string): Promise<void> {
    for (const id of await this.#requireAllOf(rollout, "Retrying a rollout")) {
      // One that has left the history is not made again.
      const deploy = await this.inner.get(id).catch(unlessNotFound);
      if (deploy) requireRepeatOf(this.principal, await this.#lane(deploy), deploy, "id");
    }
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
    for (const name of named ?? []) if (!name.includes("*")) requireScope(principal, { app, target: name });
    const lanes = specs ?? listed ?? (await this.#lanesInHistory(app));
    const own = lanes.filter((lane) => seesLane(principal, lane)).map((lane) => lane.target);
    if (own.length === 0)
      throw new HttpError(403, `${principal.name} has rights for no target of ${app}.`, "target");
    if (!named) {
      const allowed = own.filter((name) => hasRole(principal, kinds[kind].role, { app, target: name }));
      // With none, the refusal names a lane and the role that it takes.
      return allowed.length > 0 ? allowed : own;
    }
    const previews = listed?.filter(({ preview }) => preview).map((spec) => spec.target);
    const matching = (name: string): string[] =>
      own.filter((one) => (previews?.includes(one) ? name === one : matchesPattern(name, one)));
    const unknown = named.find((name) => matching(name).length === 0);
    if (unknown === undefined) return [...new Set(named.flatMap(matching))];
    throw new NotFoundError(
      `${app} has no target ${JSON.stringify(unknown)}. Its targets: ${own.join(", ")}.`,
    );
  }

  async #lanesInHistory(app: string): Promise<LaneStatus[]> {
    const lanes = await this.inner.lanes(app);
    const kept = await this.pipeline.withCatalogue(({ previews }) => previews.without(lanes.map(laneName)));
    return lanes.filter((lane) => kept.includes(laneName(lane)));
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

/** A retry does not repeat it. */
function withoutOverride(deploy: Deploy): Deploy {
  return { ...deploy, options: deploy.options?.filter((name) => name !== "override") };
}

function unlessNotFound(error: unknown): undefined {
  if (error instanceof NotFoundError) return undefined;
  throw error;
}
