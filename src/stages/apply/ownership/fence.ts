import { z } from "zod";
import type { Cluster } from "../../../kube/cluster.ts";
import { ApiError, isNotFound } from "../../../kube/errors.ts";
import type { ObjectRef } from "../../../kube/wire.ts";
import { Identity, identityKey } from "../../../model/identity.ts";
import type { StageContext } from "../../stage.ts";

const Intent = z.object({
  deploy: z.string(),
  touches: z.array(z.object({ apiVersion: z.string(), identity: Identity })),
  /** Identity keys. */
  creates: z.array(z.string()),
});
type Intent = z.infer<typeof Intent>;

const note = "apply-intent";

/**
 * Keeps a worker that stalled between checking its claim and writing from undoing a newer deploy.
 * A run notes what it is about to touch, and withdraws the note when no request is under way. A note
 * that is found thus lists writes that may still arrive, each with a `resourceVersion` as precondition.
 */
export class Fence {
  #inherited: Intent | undefined;
  #noteIsCurrent = true;

  private constructor(
    private readonly context: StageContext,
    inherited: Intent | undefined,
  ) {
    this.#inherited = inherited;
  }

  static async load(context: StageContext): Promise<Fence> {
    return new Fence(context, await context.lane.read(note, Intent));
  }

  /** What an interrupted run may yet create. No precondition can prevent that. */
  get strays(): string[] {
    return this.#inherited?.creates ?? [];
  }

  /** An earlier run of this very deploy is no danger, as it writes the same. */
  get isBreached(): boolean {
    const inherited = this.#inherited;
    return !!inherited && inherited.deploy !== this.context.deploy.id && inherited.touches.length > 0;
  }

  /** Moves on the `resourceVersion` of all that an interrupted deploy meant to write, so that it no longer can. */
  async stamp(cluster: Cluster): Promise<void> {
    const { deploy, signal } = this.context;
    const patch = { metadata: { annotations: { "towline.dev/fence": deploy.id } } };
    await this.context.checkClaim();
    const stamps = (this.#inherited?.touches ?? []).map(async (ref) => {
      try {
        // Under a manager of its own, the stamp is no part of what later applies compare or remove.
        await cluster.patch(ref, patch, { manager: "towline-fence", metadataOnly: true, signal });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (!isNotFound(error))
          this.context.warn(`An interrupted deploy was not fenced off: ${error.message}`);
      }
    });
    await Promise.all(stamps);
    this.#inherited = { deploy: deploy.id, touches: [], creates: this.strays };
    this.#noteIsCurrent = false;
  }

  /** Call it after reading and before writing. It throws if the claim is lost. */
  async announce(refs: readonly ObjectRef[], creates: readonly string[]): Promise<void> {
    const all = [...(this.#inherited?.touches ?? []), ...refs];
    const touches = new Map(
      all.map(({ apiVersion, identity }) => [identityKey(identity), { apiVersion, identity }]),
    );
    this.#noteIsCurrent = false;
    await this.context.lane.write(note, {
      deploy: this.context.deploy.id,
      touches: [...touches.values()],
      creates: [...new Set([...this.strays, ...creates])],
    } satisfies Intent);
  }

  /** The plan has been carried out, and the inventory lists the strays. */
  dismissInherited(): void {
    if (this.#inherited) this.#noteIsCurrent = false;
    this.#inherited = undefined;
  }

  /** For a run that has had an answer to each of its requests. */
  async withdraw(): Promise<void> {
    if (!this.#noteIsCurrent) await this.context.lane.write(note, this.#inherited);
    this.#noteIsCurrent = true;
  }
}
