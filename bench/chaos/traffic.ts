import { createHmac, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Client } from "../../src/api/client.ts";
import { Deploy, isFinal, type LogLine } from "../../src/model/deploy.ts";
import { NotFoundError, TransientError } from "../../src/model/errors.ts";
import { until } from "../rig.ts";
import type { Edition } from "./content.ts";
import type { Lane } from "./lane.ts";
import type { Install, Site } from "./site.ts";
import { Traps } from "./traps.ts";

/** The first two lead to the first install. */
export type Channel = "api" | "webhook" | "second install";

type Terms = Omit<Parameters<Client["submit"]>[0], "app">;

const Accepted = z.object({ deploys: z.array(Deploy.pick({ id: true, app: true })) });

/** Redis stored a deploy at some time between `sentAt` and `acceptedAt`. */
export interface Receipt {
  id: string;
  lane: Lane;
  install: Install;
  sentAt: number;
  acceptedAt: number;
}

/** What users do: they push commits, ask for deploys and read how those ended. */
export class Traffic {
  readonly requests: Record<Channel, number> = { api: 0, webhook: 0, "second install": 0 };
  /** Each sending of a request, which is repeated until the server accepts it. */
  readonly sendings = new Traps<Channel, void>();
  repeats = 0;
  replays = 0;
  readonly unfinished = new Map<string, Receipt>();
  /** A deploy that a replica runs again may be here twice. */
  readonly finished: { deploy: Deploy; logs: LogLine[] }[] = [];
  /** Accepted, and later unknown. */
  readonly lost: Receipt[] = [];
  /** All that the servers have said of deploys. */
  readonly heard = new Set<string>();
  readonly #outcomes = new Map<string, Deploy>();

  constructor(private readonly site: Site) {}

  /** How many have ended, or are under way. */
  get deploys(): number {
    return this.unfinished.size + this.#outcomes.size;
  }

  /** Commits a lane's next generation, and asks for it until that is accepted. */
  async push(lane: Lane, channel: Channel, twist?: Partial<Edition>): Promise<string[]> {
    const commit = await lane.source.advance([lane], twist);
    if (channel !== "webhook") return [await this.request(lane, channel)];
    return this.#send(channel, () => this.deliver(lane.source.url, commit));
  }

  async request(lane: Lane, channel: Exclude<Channel, "webhook">, terms: Terms = {}): Promise<string> {
    const idempotencyKey = randomUUID();
    const [id = ""] = await this.#send(channel, ({ client }) =>
      client.submit({ app: lane.name, ...terms }, { idempotencyKey }),
    );
    return id;
  }

  /** Follows the deploys that a promoted replica takes to be unfinished. They are given as the app of each id. */
  replay(apps: Map<string, string>): void {
    const now = Date.now();
    for (const [id, app] of apps) {
      // The promoter follows those.
      if (app === this.site.guarded.name) continue;
      if (this.#outcomes.delete(id)) this.replays++;
      const receipt = { id, lane: this.#lane(app), install: this.site.first, sentAt: now, acceptedAt: now };
      this.unfinished.set(id, receipt);
    }
  }

  /** Reads deploys as they end, since one that changed nothing soon leaves the history. */
  async follow(install: Install, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      for (const receipt of [...this.unfinished.values()])
        if (receipt.install === install) await this.#look(receipt);
      // Asking after many, all the time, would take the processor from their workers.
      await sleep(Math.max(150, 20 * this.unfinished.size));
    }
  }

  /** Nothing if the deploy is lost. */
  async outcome(id: string): Promise<Deploy | undefined> {
    await until(`deploy ${id} to end`, async () => !this.unfinished.has(id));
    return this.#outcomes.get(id);
  }

  /** Waits until the lane has its newest commit, and the second install has no more to do there. */
  settled(lane: Lane): Promise<void> {
    const isSeconds = (receipt: Receipt): boolean =>
      receipt.lane === lane && receipt.install === this.site.second;
    return until(
      `${lane.name} to reach its newest commit`,
      async () =>
        lane.appliedAt(Infinity) === lane.generation && ![...this.unfinished.values()].some(isSeconds),
    );
  }

  async #send(
    channel: Channel,
    call: (install: Install) => Promise<{ id: string; app: string }[]>,
  ): Promise<string[]> {
    const install = channel === "second install" ? this.site.second : this.site.first;
    let sentAt = 0;
    const deploys = await persistently(() => {
      if (sentAt > 0) this.repeats++;
      void this.sendings.spring(channel);
      sentAt = Date.now();
      return call(install);
    });
    this.requests[channel]++;
    // A webhook may have merged into a deploy that is known already.
    for (const { id, app } of deploys.filter(({ id }) => !this.#outcomes.has(id) && !this.unfinished.has(id)))
      this.unfinished.set(id, { id, lane: this.#lane(app), install, sentAt, acceptedAt: Date.now() });
    return deploys.map(({ id }) => id);
  }

  async #look(receipt: Receipt): Promise<void> {
    const { id, lane } = receipt;
    const { client } = receipt.install;
    try {
      const deploy = await client.get(id);
      if (deploy.waitingFor) this.heard.add(deploy.waitingFor);
      if (!isFinal(deploy.state)) return;
      const [logs, diffs, lanes] = await Promise.all([
        client.logs(id),
        client.diff(id),
        client.lanes(deploy.app),
      ]);
      this.heard.add(JSON.stringify([deploy, logs, diffs, lanes]));
      this.finished.push({ deploy, logs });
      this.#outcomes.set(id, deploy);
      lane.noteOutcome(deploy);
    } catch (error) {
      if (error instanceof TransientError) return;
      if (!(error instanceof NotFoundError)) throw error;
      this.lost.push(receipt);
      // As its sender would, on finding it gone.
      await this.request(lane, "api");
    }
    // A failover may have brought it back meanwhile.
    if (this.unfinished.get(id) === receipt) this.unfinished.delete(id);
  }

  #lane(app: string): Lane {
    const lane = this.site.lanes.find(({ name }) => name === app);
    if (!lane) throw new Error(`There is a deploy of ${app}, which is no lane.`);
    return lane;
  }

  /** Sends one webhook, once. */
  async deliver(url: string, commit: string): Promise<{ id: string; app: string }[]> {
    const repository = { clone_url: url, html_url: url, default_branch: "main" };
    const body = JSON.stringify({ ref: "refs/heads/main", after: commit, deleted: false, repository });
    const signature = createHmac("sha256", this.site.secrets.webhook).update(body).digest("hex");
    const headers = {
      "content-type": "application/json",
      "x-github-event": "push",
      "x-hub-signature-256": `sha256=${signature}`,
    };
    const { status, text } = await fetch(`${this.site.first.url}/webhooks/github`, {
      method: "POST",
      headers,
      body,
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => ({ status: 503, text: "" }));
    if (status === 202) return Accepted.parse(JSON.parse(text)).deploys;
    throw new (status === 503 ? TransientError : Error)(`A webhook was answered with ${status}: ${text}`);
  }
}

/** Repeats a call until the server takes it. */
export async function persistently<T>(call: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + 120_000;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof TransientError) || Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}
