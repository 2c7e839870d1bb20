import { z } from "zod";
import { type DeployState, isAutomatic, StageName } from "../../model/deploy.ts";
import { ClaimLostError, MissingBlobError, TransientError, UsageError } from "../../model/errors.ts";
import type { BlobId } from "../../model/object.ts";
import type { AttemptResult } from "../../model/statistics.ts";
import type { Suspension } from "../../model/suspension.ts";
import type { Script } from "../../store/redis/keyspace.ts";
import type { Store } from "../../store/store.ts";
import { kinds } from "../kinds.ts";
import * as scripts from "./lane-scripts.ts";
import type { Job, Queues } from "./queues.ts";
import {
  type DeployRecord,
  decodeLane,
  decodeRecord,
  encodeFields,
  type Fields,
  type LaneRecord,
  laneName,
  type Terms,
} from "./record.ts";

/** A deploy to create. With `fields.error` it fails at once, without taking the lane. */
export interface Entry {
  id: string;
  terms: Terms;
  fields: Fields;
  /** Kept for as long as the deploy is. */
  blobs: BlobId[];
  /** Refuse it unless this is still the lane's newest deploy. */
  after?: string | undefined;
  /** Merge it into the lane's newest deploy, if that merges too and has not begun. */
  merges?: boolean;
  updates?: string[] | undefined;
  /** It changed nothing, and is to give up its place in the history to the next such deploy. */
  idle?: boolean;
  suspension?: Suspension | undefined;
}

/** One run's right to work for a deploy. */
export interface Claim {
  record: DeployRecord;
  lane: LaneRecord;
  checkpoint: unknown;
  /** Redis's clock when the claim was made. */
  at: number;
}

/** A drift check's report, as JSON, and the deploy that it compared the cluster with. */
interface Finding {
  report: string;
  basedOn: string | undefined;
}

/** How a run ends, or with `save`, goes on. */
export type Step = {
  keeps?: BlobId[];
  uses?: BlobId[];
  news?: boolean;
  /** For the statistics, if the run ends an attempt. `ms` is the stage's working time so far. */
  attempt?: { result: AttemptResult; ms: number };
} & (
  | { kind: "save" }
  | { kind: "move"; stage: StageName; placeholders?: string[] | undefined }
  | { kind: "wait"; yields: boolean; retries?: boolean }
  | { kind: "finish"; state: DeployState; idle?: boolean; rejects?: string | undefined; drift?: Finding }
);

const text = z.coerce.string();
const Ids = z.array(text);
const Reply = z.tuple([z.unknown(), z.array(z.tuple([text, text.pipe(StageName), text]))]);
const values = z.array(z.instanceof(Buffer).nullable());
const ClaimReply = z.tuple([z.number(), values, values, z.instanceof(Buffer).nullable()]);

/** Every change to a deploy or a lane. Each is one atomic script, followed by adding the jobs that it calls for. */
export class Lanes {
  constructor(
    private readonly store: Store,
    private readonly queues: Queues,
  ) {}

  /** Gives each entry's id, which for a merged one is that of the deploy it joined. */
  async submit(entries: readonly Entry[], keep: number): Promise<string[]> {
    const fields = entries.map(({ terms, fields }) =>
      encodeFields({ terms, stage: kinds[terms.kind].stages[0], ...fields }, this.store.blobs.sealer),
    );
    const heads = entries.map(({ terms, id, blobs, after, merges, idle, updates, suspension }, at) => ({
      id,
      blobs,
      after,
      merges,
      idle,
      kind: terms.kind,
      automatic: isAutomatic(terms.trigger),
      app: terms.app,
      cluster: terms.cluster,
      lane: laneName(terms),
      writes: kinds[terms.kind].writes,
      updates: updates?.join("\n"),
      suspension: suspension && JSON.stringify(suspension),
      queues: this.queues.name,
      keep,
      fieldCount: fields[at]?.length,
    }));
    this.store.keyspace.gatherWrites();
    const ids = Ids.parse(await this.#run(scripts.submit, JSON.stringify(heads), ...fields.flat()));
    const [answer, reason, lane] = ids;
    if (answer !== "refused") return ids;
    if (reason === "missing") throw new MissingBlobError(`The spec of ${lane} is no longer in Redis.`);
    if (reason === "overtaken") throw new UsageError(`${lane} has a newer deploy by now.`);
    throw new TransientError(
      `${lane} already has ${scripts.maxQueuedPerLane} queued requests, which is the limit.`,
    );
  }

  /** Nothing when the job is stale: the deploy has ended or moved on. */
  async claim(id: string, stage: StageName): Promise<Claim | undefined> {
    const reply = await this.#run(scripts.claim, id, stage);
    if (reply === 0) return undefined;
    const { sealer } = this.store.blobs;
    const [at, deploy, lane, checkpoint] = ClaimReply.parse(reply);
    const record = decodeRecord(deploy, sealer);
    return (
      record && {
        at,
        record,
        lane: decodeLane(lane),
        checkpoint: checkpoint ? sealer.openJson(checkpoint) : undefined,
      }
    );
  }

  /** Whether the deploy goes on in the same stage. Throws `ClaimLostError`, having stored nothing. */
  async commit({ record }: Claim, step: Step, fields: Fields): Promise<boolean> {
    const encoded = encodeFields(fields, this.store.blobs.sealer);
    const result = await this.#run(scripts.commit, record.id, record.claim, JSON.stringify(step), ...encoded);
    if (result === -1) throw claimLost();
    return result === 1;
  }

  async checkClaim({ record }: Claim): Promise<void> {
    if ((await this.#run(scripts.checkClaim, record.id, record.claim)) !== 1) throw claimLost();
  }

  async writeNote({ record }: Claim, name: string, value: unknown, keeps: readonly BlobId[]): Promise<void> {
    const sealed = value === undefined ? "" : this.store.blobs.sealer.sealJson(value);
    const result = await this.#run(
      scripts.writeNote,
      record.id,
      record.claim,
      name,
      sealed,
      JSON.stringify(keeps),
    );
    if (result !== 1) throw claimLost();
  }

  async adoptSuspension(lane: string, suspension: Suspension): Promise<void> {
    await this.#run(scripts.adoptSuspension, lane, JSON.stringify(suspension));
  }

  /** A running stage is asked to stop and to record what it did. With `now`, it loses its claim instead. */
  async cancel(id: string, why: string, { now = false } = {}): Promise<void> {
    await this.#run(scripts.requestCancel, id, why, Number(now));
  }

  /** The jobs that should exist for deploys that have been quiet for `quietMs`. */
  async sweep(quietMs: number): Promise<Job[]> {
    return (await this.#call(scripts.sweep, [quietMs])).jobs;
  }

  async #run(script: Script, ...args: (string | number | Buffer)[]): Promise<unknown> {
    const { result, jobs } = await this.#call(script, args);
    if (jobs.length > 0) this.store.keyspace.gatherWrites();
    // The change is made and stands. A job that cannot be added now is the sweeper's to add.
    await Promise.allSettled(jobs.map((job) => this.queues.add(job)));
    return result;
  }

  async #call(script: Script, args: (string | number | Buffer)[]): Promise<{ result: unknown; jobs: Job[] }> {
    const [result, jobs] = Reply.parse(await this.store.keyspace.runForBytes(script, ...args));
    return { result, jobs: jobs.map(([queues, stage, id]) => ({ queues, stage, id })) };
  }
}

function claimLost(): ClaimLostError {
  return new ClaimLostError("The deploy was cancelled, or another worker has taken it over.");
}
