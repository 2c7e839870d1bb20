import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { messageOf } from "../model/errors.ts";
import type { Outcome } from "../pipeline/lanes/events.ts";
import { notificationReader } from "../pipeline/lanes/events.ts";
import { sharedQueues } from "../pipeline/lanes/queues.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Alert } from "./alerts/alert.ts";
import { raiseAlerts } from "./alerts/raise.ts";
import { Courier, type CourierParts } from "./courier.ts";
import { wants, wantsAlerts } from "./destinations.ts";
import { type News, newsIn } from "./news.ts";
import { drainOldOutbox } from "./old-outbox.ts";

const relayEveryMs = 500;

/** Moves news from the event stream to the queue of each destination that wants them, and serves those queues. */
export class Notifier {
  readonly #couriers = new Map<string, Courier>();
  readonly #closing = new AbortController();
  readonly #relaying: Promise<void>;
  #patient: Promise<Redis> | undefined;
  #lastRelay: Promise<void> = Promise.resolve();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly logger: CourierParts["logger"],
  ) {
    this.#relaying = this.#relayUntilClosed();
  }

  /** Waits until all outcomes so far are sent, for `limitMs` at most. Gives how many are not. */
  async settle(limitMs: number): Promise<number> {
    const giveUpAt = performance.now() + limitMs;
    await this.#relayInTurn();
    for (;;) {
      const counts = await Promise.all([...this.#couriers.values()].map((courier) => courier.unsent()));
      const unsent = counts.reduce((sum, count) => sum + count, 0);
      if (unsent === 0 || performance.now() > giveUpAt) return unsent;
      await sleep(20);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#relaying;
    await Promise.allSettled([...this.#couriers.values()].map((courier) => courier.close()));
  }

  async #relayUntilClosed(): Promise<void> {
    const { signal } = this.#closing;
    let complaint: string | undefined;
    while (!signal.aborted) {
      const fault = await this.#relayInTurn().then(() => undefined, messageOf);
      // The connection reports an outage itself.
      const isNews = fault !== complaint && this.pipeline.backend.store.keyspace.redis.status === "ready";
      if (fault && isNews) this.logger.warn(`Notifications are held up: ${fault}`);
      complaint = fault;
      await sleep(relayEveryMs, undefined, { signal }).catch(() => {});
    }
  }

  #relayInTurn(): Promise<void> {
    this.#lastRelay = this.#lastRelay.catch(() => {}).then(() => this.#relay());
    return this.#lastRelay;
  }

  /** It also runs with no destination, so that one that is added later is not told old news. */
  async #relay(): Promise<void> {
    await this.#followConfig();
    const { backend, config } = this.pipeline;
    const { keyspace } = backend.store;
    const tellOutcomes = (outcomes: Outcome[]): Promise<void> =>
      this.#distribute(outcomes.map((outcome) => ({ outcome })));
    const tellAlerts = (alerts: Alert[]): Promise<void> =>
      this.#distribute(alerts.map((alert) => ({ alert })));
    // An embedded command tells only of its own deploys.
    const raisesAlerts = backend.queues.name === sharedQueues && config.notifications.some(wantsAlerts);
    // Taken first, so that every event up to this time has been read when it is used.
    const now = raisesAlerts ? 1000 * Number((await keyspace.redis.time())[0]) : undefined;

    await drainOldOutbox(backend, tellOutcomes);
    await backend.events.read(notificationReader(backend.queues.name), async (events, missed) => {
      if (missed > 0)
        this.logger.error(
          `${missed} events were dropped before they were read. Some deploys may go unannounced.`,
        );
      const origin = { queues: backend.queues.name, rollouts: backend.rollouts.storage, now: Date.now() };
      await this.#distribute(await newsIn(events, origin));
      if (raisesAlerts) await raiseAlerts(keyspace, { events }, tellAlerts);
    });
    if (now !== undefined) await raiseAlerts(keyspace, { now }, tellAlerts);
  }

  async #distribute(all: readonly News[]): Promise<void> {
    await this.#followConfig();
    const { notifications } = this.pipeline.config;
    for (const [id, courier] of this.#couriers) {
      const entries = notifications.filter((notification) => notification.id === id);
      await courier.add(all.filter((news) => entries.some((entry) => wants(entry, news))));
    }
  }

  async #followConfig(): Promise<void> {
    const { pipeline, logger } = this;
    const { notifications } = pipeline.config;
    for (const [id, courier] of this.#couriers) {
      if (notifications.some((notification) => notification.id === id)) continue;
      this.#couriers.delete(id);
      await courier.close();
    }
    for (const notification of notifications.toReversed()) {
      this.#patient ??= pipeline.connectForWork();
      const parts = {
        backend: pipeline.backend,
        patient: await this.#patient,
        config: () => pipeline.config,
        logger,
      };
      const courier = this.#couriers.get(notification.id) ?? new Courier(parts, notification);
      courier.notification = notification;
      this.#couriers.set(notification.id, courier);
    }
  }
}
