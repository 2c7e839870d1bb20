import { setTimeout as sleep } from "node:timers/promises";
import { DelayedError, type Job, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { ClaimLostError, messageOf } from "../../model/errors.ts";
import type { StageName } from "../../model/kinds.ts";
import type { JobData } from "../lanes/queues.ts";
import { Hosts } from "./hosts.ts";
import type { Runner } from "./runner.ts";
import { Slots } from "./slots.ts";

export interface PoolOptions {
  stage: StageName;
  runner: Runner;
  redis: Redis;
  prefix: string;
  concurrency: number;
  /** How long a worker may be silent before its jobs go to another. */
  lockMs: number;
  logger: Logger;
}

/** This process's share of one stage's pool: a BullMQ worker around a runner. */
export class Pool {
  readonly #worker: Worker<JobData>;
  readonly #running = new Map<AbortController, Job<JobData>>();
  readonly #slots: Slots;
  readonly #hosts = new Hosts();

  constructor(private readonly options: PoolOptions) {
    const { stage, redis, prefix, concurrency, lockMs, logger } = options;
    this.#slots = new Slots(concurrency, (runs) => this.#allow(runs));
    this.#worker = new Worker<JobData>(stage, (job, token) => this.#process(job, token), {
      connection: redis,
      prefix,
      concurrency,
      lockDuration: lockMs,
      lockRenewTime: lockMs / 4,
      stalledInterval: lockMs / 4,
      runRetryDelay: 1000,
      // The deploy's record counts crashes, and fails the deploy with a reason.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      skipVersionCheck: true,
    });
    this.#worker.on("lockRenewalFailed", (ids) => this.#abort((job) => ids.includes(job.id ?? "")));
    this.#worker.on("failed", (job, error) =>
      logger.error({ deploy: job?.data.deploy, stage }, error.message),
    );
    this.#worker.on("error", (error) => logger.debug({ stage }, messageOf(error)));
  }

  ready(): Promise<void> {
    return this.#worker.waitUntilReady();
  }

  resize(concurrency: number): void {
    this.#slots.resize(concurrency);
  }

  cancel(deploy: string): void {
    this.#abort((job) => job.data.deploy === deploy);
  }

  /** Takes no more jobs and lets the running ones finish. Those that outlast `graceMs` go back to the queue. */
  async close(graceMs: number): Promise<void> {
    const closed = this.#worker.close().then(() => true);
    const closesWithin = (ms: number): Promise<boolean> =>
      Promise.race([closed, sleep(ms, false, { ref: false })]);
    if (await closesWithin(graceMs)) return;
    this.#abort(() => true);
    if (!(await closesWithin(2000))) await Promise.race([this.#worker.disconnect(), sleep(100)]);
  }

  async #process(job: Job<JobData>, token: string | undefined): Promise<void> {
    const controller = new AbortController();
    this.#running.set(controller, job);
    try {
      const { signal } = controller;
      const share = { slot: await this.#slots.take(signal), slots: this.#slots, hosts: this.#hosts };
      const delayMs = await this.options.runner.run(job.data.deploy, signal, share);
      if (delayMs === undefined) return;
      // Waiting holds no slot, and spends none of BullMQ's attempts.
      await job.moveToDelayed(Date.now() + delayMs, token);
      throw new DelayedError();
    } finally {
      this.#running.delete(controller);
      // Frees the slot, and stops whatever a failed stage left in flight.
      controller.abort(new ClaimLostError("The run has ended."));
    }
  }

  #allow(runs: number): void {
    const worker = this.#worker;
    const hasGrown = runs > worker.concurrency;
    worker.concurrency = runs;
    // A full BullMQ worker looks at its concurrency again only when a job ends, or when it is resumed.
    if (hasGrown && !worker.closing) Promise.allSettled([worker.pause(true), worker.resume()]);
  }

  #abort(matches: (job: Job<JobData>) => boolean): void {
    for (const [controller, job] of this.#running) {
      if (matches(job)) controller.abort(new ClaimLostError("The run was stopped."));
    }
  }
}
