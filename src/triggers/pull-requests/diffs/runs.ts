import { Comparison } from "../../../model/comparison.ts";
import { MissingBlobError } from "../../../model/errors.ts";
import type { AppSpec } from "../../../model/spec/spec.ts";
import type { Pipeline } from "../../../pipeline/pipeline.ts";
import { Automatic } from "../../../pipeline/requests/automatic.ts";
import { Script } from "../../../store/redis/script.ts";
import type { TargetDiff } from "./memory.ts";

const takeSlot = new Script("triggers/pull-requests/lua/take-slot");

/** Over all servers and requests, so that a deploy after a push never queues behind more than these. */
const mostUnderWay = 16;
const patienceMs = 10 * 60_000;

type Run = NonNullable<TargetDiff["run"]>;

/** Has the pools make merge diffs. Their trigger makes them routine, so urgent deploys go first. */
export class Runs {
  constructor(private readonly pipeline: Pipeline) {}

  /** False if too many are under way. */
  async reserve(id: string): Promise<boolean> {
    return (await this.pipeline.backend.store.keyspace.run(takeSlot, id, mostUnderWay, patienceMs)) === 1;
  }

  async submit(id: string, spec: AppSpec, by: string): Promise<void> {
    const { backend, config } = this.pipeline;
    const entry = await new Automatic(backend, config).entry("merge-diff", { spec }, { kind: "webhook", by });
    await backend.lanes.submit([{ ...entry, id }], config.history.keep);
  }

  /** A run is `lost` if Redis lacks it or its result. */
  async outcomeOf({ id, since }: Run, now: number): Promise<Comparison | "running" | "failed" | "lost"> {
    const { records, store } = this.pipeline.backend;
    const record = await records.findWithoutObjects(id);
    if (!record) return "lost";
    if (record.finishedAt === undefined) return now - since < patienceMs ? "running" : "failed";
    if (record.state !== "succeeded" || !record.comparison) return "failed";
    return store.blobs.getJson(record.comparison, Comparison).catch((error: unknown) => {
      if (error instanceof MissingBlobError) return "lost";
      throw error;
    });
  }

  /** Stops it, if need be. One that has failed stays readable for as long as any diff does, for its log. */
  async end({ id }: Run): Promise<void> {
    const { records, lanes, store } = this.pipeline.backend;
    const { keyspace } = store;
    const record = await records.findWithoutObjects(id);
    if (record && record.finishedAt === undefined)
      await lanes.cancel(id, "Its pull request no longer waits for it.", { now: true });
    if (record?.state !== "failed") await keyspace.redis.zadd(keyspace.key("expiring"), "XX", 0, id);
    await keyspace.redis.zrem(keyspace.key("merge-diffs"), id);
  }
}
