import { sha256 } from "../../model/digest.ts";
import type { PastDeploy } from "../../model/past-deploy.ts";
import type { LaneHistory, Recalled, RecalledDeploy } from "../../stages/lane-history.ts";
import type { Store } from "../../store/store.ts";
import type { Claim, Lanes } from "../lanes/lanes.ts";
import { type DeployHead, type DeployRecord, effectOf } from "../lanes/record.ts";
import type { Records } from "../lanes/records.ts";
import { isOnlyNamed } from "../lanes/releases.ts";
import { type Arrival, recall } from "../lanes/transitions/recall.ts";
import { contentOf, storeResolved } from "./stage-table.ts";

/** Translates between a lane's deploys in Redis and what its cluster keeps of them. */
export class RunHistory implements LaneHistory {
  constructor(
    private readonly parts: { store: Store; lanes: Lanes; records: Records },
    private readonly claim: Claim,
    /** The deploy's record with all that its run has reported. */
    private readonly current: () => DeployRecord & { finishedAt: number },
  ) {}

  describe(error: string | undefined): PastDeploy {
    const { id, terms, createdAt, finishedAt, revision, subject, revisions, charts, objects, hooks } =
      this.current();
    const { kind, trigger, basedOn, ref, ownSpec, confinedTo } = terms;
    return {
      ...{ id, kind, trigger, createdAt, finishedAt, error, basedOn, ref, ownSpec, confinedTo },
      ...{ revision, subject, revisions, charts, objects, hooks },
    };
  }

  async lacking(ids: readonly string[]): Promise<string[]> {
    const { deploys } = await this.parts.lanes.read(this.claim.record.lane);
    return ids.filter((id) => {
      const known = deploys.get(id) ?? deploys.get(this.#aliasOf(id));
      return !known || isOnlyNamed(known);
    });
  }

  async add({ deploys, order, writer, standing }: Recalled): Promise<void> {
    if (deploys.length === 0) return;
    const ids = new Map(await Promise.all(order.map(async (id) => [id, await this.#localId(id)] as const)));
    const local = (id: string): string => ids.get(id) ?? id;
    const arrivals = await Promise.all(deploys.map((one) => this.#arrival(one, local)));
    const cluster = {
      order: order.map(local),
      writer: writer && local(writer),
      standing: standing && local(standing),
    };
    const { applied } = await this.parts.lanes.transact(
      this.claim,
      (change) => {
        recall(change, arrivals, cluster);
        return change.lane;
      },
      { withHistory: true },
    );
    // It is what `rollback: onFailure` restores, should this very run fail.
    this.claim.lane.applied = applied;
  }

  /** Two lanes may lead to one inventory, and a forged id must not replace another deploy's record. */
  async #localId(id: string): Promise<string> {
    const { records } = this.parts;
    const [owner, aliased] = await Promise.all([records.laneOf(id), records.laneOf(this.#aliasOf(id))]);
    return aliased || (owner && owner !== this.claim.record.lane) ? this.#aliasOf(id) : id;
  }

  #aliasOf(id: string): string {
    return `d-${sha256(`${this.claim.record.lane} ${id}`).slice(0, 12)}`;
  }

  async #arrival(
    { deploy, spec, objects, resolved }: RecalledDeploy,
    local: (id: string) => string,
  ): Promise<Arrival> {
    const { blobs } = this.parts.store;
    const { record, lane } = this.claim;
    const { app, target, cluster } = record.terms;
    const { id, kind, trigger, basedOn, ref, ownSpec, confinedTo, error, createdAt, finishedAt, ...shown } =
      deploy;
    const stored = resolved && (await storeResolved(blobs, resolved, {}));
    const head: DeployHead = {
      ...{ id: local(id), lane: lane.name, queues: record.queues, keep: record.keep, claim: 0 },
      terms: {
        ...{ kind, app, target, cluster, trigger, options: {} },
        ...{ basedOn: basedOn && local(basedOn), ref, ownSpec, confinedTo },
      },
      state: error === undefined ? "succeeded" : "failed",
      error: error === undefined ? undefined : { stage: "apply", message: error },
      ...{ createdAt, finishedAt, sources: "requested", revision: deploy.revision },
      effect: objects ? effectOf(deploy.objects) : "changed",
      spec: await blobs.putJson(spec),
      content: objects && contentOf(blobs, objects),
    };
    return { head, fields: { ...shown, ...stored?.fields }, blobs: [head.spec, ...(stored?.keeps ?? [])] };
  }
}
