import type { Inventory } from "../../inventory/format.ts";
import { parseOwner } from "../../inventory/signature.ts";
import { isConflict } from "../../kube/errors.ts";
import type { ObjectRef } from "../../kube/wire.ts";
import { Busy } from "../../model/errors.ts";
import { describeIdentity, identityKey } from "../../model/identity.ts";
import type { JsonMap } from "../../model/json.ts";
import type { StageContext } from "../stage.ts";
import type { Address } from "./checkpoint.ts";
import { Fence } from "./ownership/fence.ts";
import { LaneInventory } from "./ownership/lane-inventory.ts";
import { type RunParts, RunState } from "./run-state.ts";

const mostConflicts = 10;

/** One run of the stage for one deploy: its state, and the guards that its writes pass. */
export class ApplyRun extends RunState {
  readonly inventory = new LaneInventory(this);
  readonly fence: Fence;
  readonly #standings = new Map<string, ReturnType<StageContext["standingOf"]>>();

  constructor(
    readonly parts: RunParts & { oldIntent: Inventory["pending"] },
    address: Address,
  ) {
    super(parts, address);
    this.fence = new Fence(this, this.inventory, parts.oldIntent);
  }

  /** Of the lane that signs its objects so. It is asked once, however many objects that lane has. */
  standingOf(owner: string): ReturnType<StageContext["standingOf"]> {
    const standing = this.#standings.get(owner) ?? this.context.standingOf(parseOwner(owner));
    this.#standings.set(owner, standing);
    return standing;
  }

  /** Comes between reading and writing. It checks the claim and the inventory, and leaves word for a successor. */
  async beforeWriting(refs: readonly ObjectRef[]): Promise<void> {
    this.report();
    await this.fence.check(refs.map(({ identity }) => identityKey(identity)));
    await (this.plan ? this.context.save(this.checkpoint(this.plan)) : this.context.checkClaim());
  }

  /** Makes a request against the live object, and again against the new one each time that has changed. */
  async against<T>(
    ref: ObjectRef,
    request: (live: JsonMap | undefined) => Promise<T>,
    { dryRun = false } = {},
  ): Promise<T> {
    for (let conflicts = 0; conflicts < mostConflicts; conflicts++) {
      try {
        return await request(await this.live(ref));
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
      // In this order: a version that was read after the claim was lost might be a newer deploy's.
      await this.reread(ref);
      if (!dryRun) await Promise.all([this.context.checkClaim(), this.fence.check([])]);
    }
    throw new Busy(`${describeIdentity(ref.identity)} to stop changing`, 1000);
  }
}
