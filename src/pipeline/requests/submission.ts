import type { DeployRequest } from "../../api/client.ts";
import type { Config } from "../../config/config.ts";
import { readableSecrets } from "../../config/secret.ts";
import { type DeployKind, DeployOptions, isAutomatic, type Trigger } from "../../model/deploy.ts";
import { NotFoundError, UsageError } from "../../model/errors.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import { describeRefusal, type Suspension } from "../../model/suspension.ts";
import type { Backend } from "../backend.ts";
import { kinds } from "../kinds.ts";
import type { Entry } from "../lanes/lanes.ts";
import { type DeployRecord, laneName, newDeployId } from "../lanes/record.ts";
import { findBasis } from "./basis.ts";
import { packDirectories } from "./directories.ts";
import { storedObjects } from "./restoring.ts";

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
    const fleet = specs.length > 1 ? newDeployId() : undefined;
    const entries: Entry[] = [];
    for (const spec of specs) entries.push(await this.#entry(request, kind, spec, fleet));
    return entries;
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
      id: newDeployId(),
      terms: { kind, app, target, cluster, trigger, options: DeployOptions.parse(request), fleet },
      fields: {},
      blobs: [],
      suspension: await this.#suspension(request, kind),
    };

    const basis = await findBasis(this.backend, { ...request, kind }, given, lane);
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
    if (basis) await (first === "fetch" ? this.#addPromotion(entry, basis) : this.#addObjects(entry, basis));
    if (first === "fetch") await packDirectories(entry, spec, store.blobs, request.directories);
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
      reason:
        kind === "rollback"
          ? "rolled back"
          : reason && new SecretMask(readableSecrets(this.config.secrets)).hide(reason),
    };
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

  async #addPromotion(entry: Entry, promoted: DeployRecord): Promise<void> {
    entry.terms.basedOn = promoted.id;
    entry.terms.promotedImages = await this.backend.store.blobs.putJson(promoted.images);
    entry.fields.revisions = promoted.revisions;
    entry.blobs.push(entry.terms.promotedImages);
  }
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
