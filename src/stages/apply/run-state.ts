import { ownerName } from "../../inventory/signature.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { WriteOptions } from "../../kube/options.ts";
import type { ObjectRef } from "../../kube/wire.ts";
import { describeIdentity, identityKey } from "../../model/identity.ts";
import type { JsonMap } from "../../model/json.ts";
import type { KubeObject } from "../../model/object.ts";
import { refusalOfKind } from "../../model/team.ts";
import type { Blobs } from "../../store/blobs.ts";
import type { BodyReader } from "../../store/packs.ts";
import { limitsOf } from "../limits.ts";
import type { Resolved } from "../outputs.ts";
import { secretValues } from "../secret-values.ts";
import type { StageContext } from "../stage.ts";
import type { Address, Checkpoint, Plan } from "./checkpoint.ts";
import { DiffAllowance } from "./diff/allowance.ts";
import type { Memory, Recollection } from "./memory.ts";
import { isNamespace, isSecret } from "./object-kinds.ts";
import { Outcomes } from "./outcomes.ts";
import { publicDigest } from "./ownership/listing.ts";
import { managerFor } from "./ownership/ownership.ts";
import { contentDigest } from "./plan/fingerprint.ts";
import { type HookRun, keyOf, type Step } from "./plan/plan.ts";
import type { Pace } from "./steps/pace.ts";

export interface RunParts extends Recollection {
  context: StageContext;
  cluster: Cluster;
  blobs: Blobs;
  bodies: BodyReader;
  pace: Pace;
  /** Absent for a `delete` that Redis has no earlier deploy for. */
  input: Resolved | undefined;
}

/** What the steps of one run share, and what it has seen of the cluster. */
export class RunState {
  readonly context: StageContext;
  readonly cluster: Cluster;
  readonly blobs: Blobs;
  readonly bodies: BodyReader;
  readonly pace: Pace;
  readonly memory: Memory;
  readonly remember: () => Promise<void>;
  readonly input: Resolved | undefined;
  /** What is to stand in the cluster, and so without hooks. */
  readonly objects: readonly KubeObject[];
  readonly hooks: readonly KubeObject[];
  /** The manifest of the app's own namespace, if its limits allow no Namespace. It is among neither. */
  readonly ownNamespace: KubeObject | undefined;
  /** A digest of the objects and hooks. */
  readonly content: string;
  /** The same without the Secrets, as the inventory may have it. */
  readonly publicContent: string;
  /** The Secrets among them. */
  readonly secrets: readonly KubeObject[];
  readonly outcomes = new Outcomes();
  /** Absent until there is a plan. */
  plan: Plan | undefined;
  /** The plan is an earlier run's. */
  resumed = false;
  /** How often it has learnt the state of an object. */
  reads = 0;

  readonly #diffAllowance = new DiffAllowance();
  readonly #byKey: ReadonlyMap<string, KubeObject>;
  readonly #seen = new Map<string, JsonMap | undefined>();

  #masking: Promise<unknown> | undefined;
  #released: Promise<ReadonlyMap<string, KubeObject>> | undefined;

  constructor(
    parts: RunParts,
    readonly address: Address,
  ) {
    this.context = parts.context;
    this.cluster = parts.cluster;
    this.blobs = parts.blobs;
    this.bodies = parts.bodies;
    this.pace = parts.pace;
    this.memory = parts.memory;
    this.remember = parts.remember;
    this.input = parts.input;
    const managed = (parts.input?.objects ?? []).filter(({ policy }) => !policy.unmanaged);
    // Even an empty manifest, applied, could take over and remove the labels that an admin has set.
    this.ownNamespace = managed.find(
      ({ identity }) =>
        isNamespace(identity) &&
        identity.name === address.namespace &&
        refusalOfKind(limitsOf(parts.context), identity),
    );
    const all = managed.filter((object) => object !== this.ownNamespace);
    this.objects =
      parts.context.deploy.kind.purpose === "removal" ? [] : all.filter(({ policy }) => !policy.hook);
    this.hooks = all.filter(({ policy }) => policy.hook);
    this.content = contentDigest(all);
    this.publicContent = publicDigest(all);
    this.secrets = all.filter(({ identity }) => isSecret(identity));
    this.#byKey = new Map(all.map((object) => [keyOf(object), object]));
  }

  get signal(): AbortSignal {
    return this.context.signal;
  }

  get owner(): string {
    return ownerName(this.address, this.address.namespace);
  }

  /** It has begun on its plan, in this run or an earlier one. */
  get hasWritten(): boolean {
    return this.resumed || this.plan !== undefined;
  }

  /** Whether to wait for the app to be ready. */
  get waits(): boolean {
    return this.context.deploy.options.wait !== false && this.context.spec.wait !== false;
  }

  /** What it is busy with. While any hook runs, that is what counts, since a newer deploy must not interrupt one. */
  get step(): Step["kind"] | undefined {
    return this.outcomes.hasRunningHook ? "hook" : this.plan?.steps[0]?.kind;
  }

  object(key: string): KubeObject {
    const object = this.#byKey.get(key);
    if (!object) throw new Error(`The plan names ${key}, which is not among the deploy's objects.`);
    return object;
  }

  /** Hooks for different events may share a name. */
  hook({ key, event }: HookRun): KubeObject {
    const isDue = (hook: KubeObject): boolean =>
      keyOf(hook) === key && !!hook.policy.hook?.events.includes(event);
    return this.hooks.find(isDue) ?? this.object(key);
  }

  /** The object as the lane's last release has it. */
  async released(object: KubeObject): Promise<KubeObject | undefined> {
    this.#released ??= this.context.lane
      .lastRelease()
      .then((release) => new Map(release?.objects.map((former) => [keyOf(former), former])));
    return (await this.#released).get(keyOf(object));
  }

  manager({ identity }: ObjectRef): string {
    return managerFor(identity, this.address.app);
  }

  /** The options for writing one object. */
  writing(ref: ObjectRef): WriteOptions {
    const onWarning = (text: string): void => this.context.warn(`${describeIdentity(ref.identity)}: ${text}`);
    return {
      manager: this.manager(ref),
      signal: this.signal,
      onWarning,
      mayWrite: this.context.refreshClaim,
    };
  }

  /** The whole live object as this run last saw it. Writes carry its version, so it may be stale. */
  async live(ref: ObjectRef): Promise<JsonMap | undefined> {
    const key = identityKey(ref.identity);
    return this.#seen.has(key) ? this.#seen.get(key) : this.reread(ref);
  }

  async reread(ref: ObjectRef): Promise<JsonMap | undefined> {
    return this.saw(ref, await this.cluster.get(ref, { signal: this.signal }));
  }

  saw<Live extends JsonMap | undefined>({ identity }: ObjectRef, live: Live): Live {
    if (live && isSecret(identity)) this.#mask(live);
    this.#seen.set(identityKey(identity), live);
    this.reads++;
    return live;
  }

  forgetWhatItSaw(): void {
    this.#seen.clear();
  }

  /** Reads whole objects without taking their versions for later writes. */
  async readForDiff(refs: readonly ObjectRef[]): Promise<ReadonlyMap<string, JsonMap>> {
    const [bodies] = await Promise.all([
      this.cluster.readMany(refs, { signal: this.signal }),
      this.maskSecrets(),
    ]);
    for (const { identity } of refs) {
      const secret = isSecret(identity) && bodies.get(identityKey(identity));
      if (secret) this.#mask(secret);
    }
    return bodies;
  }

  /** Call it before sending a body or repeating the cluster's words: any of them may quote a Secret. */
  async maskSecrets(): Promise<void> {
    this.#masking ??= Promise.all(
      this.secrets.map(async (secret) => this.#mask(await this.bodies.stored(secret))),
    );
    await this.#masking;
  }

  #mask(secret: JsonMap): void {
    for (const value of secretValues(secret)) this.context.secrets.add(value);
  }

  /** Records what the deploy has made of an object. Its Secrets must have been masked. */
  recordDiff(ref: ObjectRef, before: JsonMap | undefined, after: JsonMap | undefined): void {
    this.outcomes.setDiff(ref, this.context.secrets.hide(this.#diffAllowance.diff(before, after)));
  }

  resume({ progress }: Checkpoint): void {
    this.#diffAllowance.deduct(progress.diffs);
    this.outcomes.restore(progress);
    this.resumed = true;
  }

  checkpoint(plan: Plan): Checkpoint {
    const { objects, hooks, diffs } = this.outcomes.progress;
    // The record has the diffs. They travel on only while there may be more to add to them.
    const writing = plan.steps.some(({ kind }) => kind === "write" || kind === "prune");
    return { course: plan, address: this.address, progress: { objects, hooks, diffs: writing ? diffs : [] } };
  }

  report(): void {
    const { diffs, ...progress } = this.outcomes.progress;
    this.context.report({ ...progress, ...(diffs.length > 0 && { diffs }), step: this.step });
  }
}
