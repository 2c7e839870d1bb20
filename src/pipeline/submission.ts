import { randomBytes } from "node:crypto";
import type { Config } from "../config/config.ts";
import { AppSpec } from "../config/spec.ts";
import { type DeployKind, DeployOptions, isAutomatic, isFinal, type Trigger } from "../model/deploy.ts";
import { messageOf, NotFoundError, PermanentError, UsageError } from "../model/errors.ts";
import { describeRefusal, type Suspension } from "../model/suspension.ts";
import { Resolved } from "../stages/outputs.ts";
import type { Backend } from "./backend.ts";
import type { DeployRequest } from "./client.ts";
import { kinds } from "./kinds.ts";
import type { Entry } from "./lanes.ts";
import { type DeployRecord, type LaneRecord, laneName } from "./record.ts";
import { lastDifferent, storedObjects } from "./restoring.ts";

function newId(): string {
  return `d-${randomBytes(6).toString("hex")}`;
}

/** Turns requests into the deploys that they call for, checking all of it before anything is stored. */
export class Submission {
  constructor(
    private readonly backend: Backend,
    private readonly config: Config,
    private readonly trigger: Trigger,
  ) {}

  async entries(request: DeployRequest): Promise<Entry[]> {
    const kind = request.kind ?? "deploy";
    const specs = selectTargets(request, await this.#specs(request, kind));
    const fleet = specs.length > 1 ? newId() : undefined;
    const entries: Entry[] = [];
    for (const spec of specs) entries.push(await this.#entry(request, kind, spec, fleet));
    return entries;
  }

  /** The same request at the same revisions. One that got as far as apply starts there, with the same objects. */
  async retry(record: DeployRecord): Promise<Entry> {
    const { id, state, terms, spec, snapshots, revisions, updates } = record;
    if (!isFinal(state) || state === "succeeded") {
      throw new UsageError(
        `Deploy ${id} is ${state}. Only one that has ended without success can be retried.`,
      );
    }
    const { latest } = await this.backend.records.lane(record.lane);
    if (kinds[terms.kind].writes && latest !== id) {
      throw new UsageError(`Deploy ${id} is not the newest of ${record.lane}: ${latest} came after it.`);
    }
    if (
      record.error &&
      !record.claim &&
      record.error.stage === "fetch" &&
      !snapshots &&
      (await this.#isLocal(record))
    ) {
      throw new UsageError(`Deploy ${id} has no copy of its local directory. Deploy again.`);
    }
    const stored = record.resolve ? await storedObjects(this.backend.store.blobs, record) : undefined;
    const resumes = stored && kinds[terms.kind].stages.includes("apply");
    return {
      id: newId(),
      terms: { ...terms, trigger: this.trigger, fleet: undefined, basedOn: id },
      fields: { spec, snapshots, revisions, ...(resumes && { ...stored.fields, stage: "apply" }) },
      blobs: await this.backend.records.keptBlobs(id),
      updates: updates?.split("\n"),
      after: id,
    };
  }

  async #isLocal(record: DeployRecord): Promise<boolean> {
    return hasLocalSource(await this.backend.store.blobs.getJson(record.spec, AppSpec));
  }

  async #specs({ app, specs }: DeployRequest, kind: DeployKind): Promise<AppSpec[]> {
    if (specs?.some((spec) => spec.app !== app))
      throw new UsageError(`The specs are not all for the app ${app}.`);
    const known = specs ?? this.config.apps.get(app);
    if (known) return known;
    // What needs no source also works for an app that has left the config, or was never in one.
    const { records, store } = this.backend;
    const lanes = kinds[kind].stages[0] === "apply" ? await records.laneNames(app) : [];
    const ids = await Promise.all(lanes.sort().map(async (lane) => (await records.lane(lane)).latest ?? []));
    const latest = await records.findAll(ids.flat());
    if (latest.length === 0) throw new NotFoundError(`There is no app ${JSON.stringify(app)} in the config.`);
    return Promise.all(latest.map(({ spec }) => store.blobs.getJson(spec, AppSpec)));
  }

  async #entry(
    request: DeployRequest,
    kind: DeployKind,
    given: AppSpec,
    fleet: string | undefined,
  ): Promise<Entry> {
    const { records, store } = this.backend;
    const { trigger } = this;
    const { app, target, cluster } = given;
    const lane = await records.lane(laneName(given));
    const entry: Entry = {
      id: newId(),
      terms: { kind, app, target, cluster, trigger, options: DeployOptions.parse(request), fleet },
      fields: {},
      blobs: [],
      suspension: await this.#suspension(request, kind),
    };

    const basis = await this.#basis(request, kind, given, lane);
    entry.terms.ref = request.ref ?? basis?.terms.ref;
    entry.terms.ownSpec = request.specs ? true : basis?.terms.ownSpec;
    const bare = basis && given.installs.length === 0;
    const place = { cluster, ...(given.remote && { remote: given.remote }) };
    const spec = bare ? { ...(await store.blobs.getJson(basis.spec, AppSpec)), ...place } : given;
    entry.fields.spec = await store.blobs.putJson(spec);
    entry.blobs.push(entry.fields.spec);

    const suspension = entry.suspension ?? lane.suspension;
    const [first] = kinds[kind].stages;
    if (kinds[kind].suspendable && suspension?.suspended) {
      entry.fields.error = { stage: first, message: describeRefusal(app, target, suspension) };
      entry.idle = isAutomatic(trigger);
    }
    if (first === "fetch") await this.#addSources(entry, spec, basis, request);
    else if (basis) await this.#addObjects(entry, basis);
    if (kind === "correct") entry.after = lane.latest;
    return entry;
  }

  async #suspension({ resume, reason }: DeployRequest, kind: DeployKind): Promise<Suspension | undefined> {
    const suspends = kind === "suspend" || kind === "rollback";
    if (!suspends && kind !== "resume" && !(resume && kind === "deploy")) return undefined;
    const at = new Date(await this.backend.records.now()).toISOString();
    return {
      suspended: suspends,
      by: this.trigger.by,
      at,
      reason: kind === "rollback" ? "rolled back" : reason,
    };
  }

  /** The earlier deploy that this one starts from. */
  async #basis(
    request: DeployRequest,
    kind: DeployKind,
    spec: AppSpec,
    lane: LaneRecord,
  ): Promise<DeployRecord | undefined> {
    const { records } = this.backend;
    const name = laneName(spec);
    if (kind === "rollback")
      return request.to ? this.#succeeded(request.to, spec, name) : this.#previous(name);
    if (kinds[kind].stages[0] === "fetch")
      return request.promote ? this.#promoted(request, request.promote, spec) : undefined;
    if (kind === "correct" && lane.latest !== lane.applied) {
      throw new UsageError(
        `The latest deploy of ${name} has not succeeded, so there is nothing to correct it to.`,
      );
    }
    if (!lane.applied && (kind === "drift" || kind === "correct")) {
      throw new UsageError(`${name} has no successful deploy to compare with.`);
    }
    const applied = lane.applied ? await records.find(lane.applied) : undefined;
    return kind === "delete" && (await this.#isElsewhere(spec, applied)) ? undefined : applied;
  }

  /** A delete that is given only a namespace must not reach the app in another. */
  async #isElsewhere({ installs, namespace }: AppSpec, applied: DeployRecord | undefined): Promise<boolean> {
    if (installs.length > 0 || !namespace || !applied?.resolve) return false;
    return (await this.backend.store.blobs.getJson(applied.resolve, Resolved)).namespace !== namespace;
  }

  async #previous(lane: string): Promise<DeployRecord> {
    const history: DeployRecord[] = [];
    for await (const record of this.backend.records.history([lane])) history.push(record);
    const previous = lastDifferent(history);
    if (previous) return previous;
    throw new UsageError(`${lane} has no successful deploy that differs from the current one.`);
  }

  async #promoted({ ref }: DeployRequest, from: string, spec: AppSpec): Promise<DeployRecord> {
    if (ref) throw new UsageError("A promotion brings its own revision, so it takes no ref.");
    const { records } = this.backend;
    const { applied } = await records.lane(laneName({ app: spec.app, target: from }));
    if (applied || (await records.find(from))) return this.#succeeded(applied ?? from, spec);
    throw new UsageError(
      `${JSON.stringify(from)} is neither a deploy nor a target where ${spec.app} has succeeded.`,
    );
  }

  async #succeeded(id: string, { app }: AppSpec, lane?: string): Promise<DeployRecord> {
    const record = await this.backend.records.get(id);
    if (record.terms.app !== app || (lane && record.lane !== lane)) {
      throw new UsageError(`Deploy ${id} is not one of ${lane ?? app}.`);
    }
    if (record.state === "succeeded" && record.content && kinds[record.terms.kind].writes) return record;
    throw new UsageError(
      `${id} is not a successful deploy: it is a ${record.terms.kind}, and ${record.state}.`,
    );
  }

  async #addObjects(entry: Entry, basis: DeployRecord): Promise<void> {
    const { kind } = entry.terms;
    const stored = await storedObjects(this.backend.store.blobs, basis);
    const { resolve, namespaces } = stored.fields;
    // A delete reads the objects for their hooks, but leaves no content behind.
    const applies = kind === "rollback" || kind === "correct" || kind === "drift";
    Object.assign(entry.fields, applies ? stored.fields : { resolve, namespaces });
    entry.blobs.push(...stored.blobs);
    entry.terms.basedOn = basis.id;
  }

  async #addSources(
    entry: Entry,
    spec: AppSpec,
    promoted: DeployRecord | undefined,
    { directories }: DeployRequest,
  ): Promise<void> {
    const { blobs } = this.backend.store;
    if (promoted) {
      entry.terms.basedOn = promoted.id;
      entry.terms.promotedImages = await blobs.putJson(promoted.images);
      entry.fields.revisions = promoted.revisions;
      entry.blobs.push(entry.terms.promotedImages);
    }
    if (!hasLocalSource(spec)) return;
    const { snapshotDirectories, storeUploads } = await import("../stages/fetch/snapshot.ts");
    try {
      const snapshots = await (directories
        ? storeUploads(directories, blobs)
        : snapshotDirectories(spec, blobs));
      entry.fields.snapshots = await blobs.putJson(snapshots);
      entry.blobs.push(entry.fields.snapshots, ...Object.values(snapshots));
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      entry.fields.error ??= { stage: "fetch", message: messageOf(error) };
    }
  }
}

function hasLocalSource({ source, installs }: AppSpec): boolean {
  return installs.some((install) => (install.source ?? source)?.kind === "dir");
}

function selectTargets({ app, target }: DeployRequest, specs: AppSpec[]): AppSpec[] {
  if (target === undefined) return specs;
  return [...new Set([target].flat())].map((name) => {
    const spec = specs.find((candidate) => candidate.target === name);
    if (spec) return spec;
    const known = specs.map((candidate) => candidate.target).join(", ");
    throw new NotFoundError(`${app} has no target ${JSON.stringify(name)}. Its targets: ${known}.`);
  });
}
