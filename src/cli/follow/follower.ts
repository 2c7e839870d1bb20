import { EventEmitter, once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../api/client.ts";
import { type Deploy, isFinal } from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import { isOver, type Rollout } from "../../model/rollout.ts";
import { onlyReads } from "../output/deploys.ts";
import { Progress } from "../output/progress.ts";
import { targetsOf } from "../output/rollouts.ts";
import { orAbsent } from "../select/known-lanes.ts";
import type { Session } from "../session/session.ts";

/** A rollout has no stream of events. It is read when one of its deploys changes, and ever more seldom in between. */
const lookAfterMs = { least: 50, most: 2000 };
/** How long Redis or the server may be away, as in a restart. */
const outageMs = 60_000;
/** After that, the next command cancels what an interrupted one has left. */
const stoppingMs = 10_000;

/** Follows deploys to their end, and their rollouts with all the deploys that those make. */
export class Follower {
  /** By id, each as it was last seen. */
  readonly deploys = new Map<string, Deploy>();
  readonly rollouts = new Map<string, Rollout>();
  /** Aborted when the following ends, for whatever reason. */
  readonly signal: AbortSignal;
  readonly #ended = new AbortController();
  readonly #tasks = new Map<string, Promise<void>>();
  /** Emits a rollout's id when one of its deploys has changed. */
  readonly #changes = new EventEmitter();
  readonly #progress: Progress;

  constructor(
    private readonly session: Session,
    private readonly client: Client,
    interrupt: AbortSignal,
  ) {
    this.#progress = new Progress(session.terminal, session.dashboardUrl);
    this.signal = AbortSignal.any([interrupt, this.#ended.signal]);
    setMaxListeners(0, this.signal);
  }

  /** Follows each from the moment that it is submitted, since submitting hundreds takes a while. */
  async follow(submitted: AsyncIterable<Deploy | Rollout>): Promise<void> {
    try {
      for await (const one of submitted) {
        if ("steps" in one) this.#addRollout(one.id);
        else this.#addDeploy(one);
      }
      // This also comes to the tasks that are added meanwhile.
      for (const task of this.#tasks.values()) await task;
      this.#ended.signal.throwIfAborted();
    } finally {
      this.#ended.abort();
      this.#progress.stop();
    }
    await this.#cancelAbandoned();
  }

  #addDeploy(deploy: Deploy): void {
    this.#start(deploy.id, async () => {
      this.#update(deploy);
      for await (const event of this.client.events(deploy.id, { signal: this.signal })) {
        if (event.type === "deploy") this.#update(event.deploy);
        else if (this.session.verbose) this.#progress.log(deploy.id, event.line);
      }
    });
    if (deploy.rollout) this.#addRollout(deploy.rollout);
  }

  #addRollout(id: string): void {
    this.#start(id, async () => {
      let [pauseMs, answeredAt] = [lookAfterMs.least, performance.now()];
      for (;;) {
        const rollout = await this.#look(id).catch((error: unknown) => {
          if (error instanceof PermanentError || performance.now() - answeredAt > outageMs) throw error;
        });
        if (this.signal.aborted || (rollout && isOver(rollout))) return;
        if (rollout) answeredAt = performance.now();
        const isStirred = await this.#pause(id, pauseMs);
        pauseMs = isStirred ? lookAfterMs.least : Math.min(pauseMs * 1.5, lookAfterMs.most);
      }
    });
  }

  #start(id: string, task: () => Promise<void>): void {
    if (this.#tasks.has(id)) return;
    this.#tasks.set(
      id,
      task().catch((error: unknown) => this.#ended.abort(error)),
    );
  }

  #update(deploy: Deploy): void {
    this.deploys.set(deploy.id, deploy);
    this.#progress.update(deploy);
    if (deploy.rollout) this.#changes.emit(deploy.rollout);
  }

  async #look(id: string): Promise<Rollout> {
    const rollout = await this.client.rollout(id);
    this.rollouts.set(id, rollout);
    this.#progress.updateRollout(rollout);
    // A retry has left alone those that had succeeded.
    const made = targetsOf(rollout).flatMap(({ deploy, state, restore }) => [
      ...(state === "succeeded" ? [] : [deploy]),
      ...(restore?.deploy ? [restore.deploy] : []),
    ]);
    // A rollback is named a moment before it is there.
    const found = made.filter((one) => !this.#tasks.has(one)).map((one) => orAbsent(this.client.get(one)));
    for (const deploy of await Promise.all(found)) if (deploy) this.#addDeploy(deploy);
    return rollout;
  }

  /** Gives whether one of the rollout's deploys has changed. */
  async #pause(id: string, ms: number): Promise<boolean> {
    const over = new AbortController();
    const stop = (): void => over.abort();
    const timer = setTimeout(stop, ms);
    this.signal.addEventListener("abort", stop);
    const isStirred = await once(this.#changes, id, { signal: over.signal }).then(Boolean, () => false);
    clearTimeout(timer);
    this.signal.removeEventListener("abort", stop);
    if (isStirred) await sleep(lookAfterMs.least);
    return isStirred;
  }

  /** Any of them may just have ended. */
  async #cancelAbandoned(): Promise<void> {
    const { client, session } = this;
    // The rollouts first, so that none goes on to its next step.
    for (const { id } of [...this.rollouts.values()]
      .reverse()
      .filter((one) => session.embedded && !isOver(one)))
      this.rollouts.set(id, await client.cancelRollout(id).catch(() => client.rollout(id)));
    // Nobody else wants the result of one that only reads.
    const abandoned = [...this.deploys.values()].filter(
      (deploy) => !isFinal(deploy.state) && (session.embedded || onlyReads(deploy)),
    );
    // Newest first, so that cancelling one does not start one that waits for it.
    const stopped = abandoned.reverse().map(({ id }) => client.cancel(id).catch(() => client.get(id)));
    for (const deploy of await Promise.all(stopped)) this.deploys.set(deploy.id, deploy);
    if (session.embedded)
      await Promise.all([...this.rollouts.values()].map((one) => this.#stopRestoring(one)));
  }

  /** A halted rollout answers each rollback that ends with the next, and nobody would be left to run that. */
  async #stopRestoring(last: Rollout): Promise<void> {
    const { client } = this;
    const giveUpAt = performance.now() + stoppingMs;
    for (let rollout = last; rollout.restoring && performance.now() < giveUpAt; ) {
      for (const { restore } of targetsOf(rollout)) {
        // It may have ended, or not be there yet.
        const stopped =
          restore?.deploy && !restore.state && (await client.cancel(restore.deploy).catch(() => {}));
        if (stopped) this.deploys.set(stopped.id, stopped);
      }
      await sleep(lookAfterMs.least);
      rollout = await client.rollout(rollout.id);
      this.rollouts.set(rollout.id, rollout);
    }
  }
}
