import { createHmac, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { type Deploy, isFinal, type LogLine } from "../../src/model/deploy.ts";
import { NotFoundError, TransientError } from "../../src/model/errors.ts";
import type { Edition } from "./content.ts";
import type { Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import { Traps } from "./traps.ts";

export type Channel = "api" | "webhook";

const Accepted = z.object({ deploys: z.array(z.object({ id: z.string() })) });

/** What users do: they push commits, ask for deploys and read how those ended. */
export class Traffic {
  readonly requests: Record<Channel, number> = { api: 0, webhook: 0 };
  /** Each sending of a request, which is repeated until the server accepts it. */
  readonly sendings = new Traps<Channel, void>();
  repeats = 0;
  readonly unfinished = new Set<string>();
  readonly finished = new Map<string, { deploy: Deploy; logs: LogLine[] }>();
  /** Accepted, and later unknown. */
  readonly lost: string[] = [];
  /** All that the server has said of deploys. */
  readonly heard = new Set<string>();

  constructor(private readonly site: Site) {}

  get deploys(): number {
    return this.unfinished.size + this.finished.size + this.lost.length;
  }

  /** Commits a lane's next generation, and asks for it until that is accepted. */
  async push(lane: Lane, channel: Channel, twist?: Partial<Edition>): Promise<string[]> {
    return this.request(lane, channel, await lane.source.advance([lane], twist));
  }

  async request(lane: Lane, channel: Channel, commit = ""): Promise<string[]> {
    const idempotencyKey = randomUUID();
    const deploys = await this.#persistently(() => {
      void this.sendings.spring(channel);
      return channel === "api"
        ? this.site.client.submit({ app: lane.name }, { idempotencyKey })
        : this.#deliver(lane.source.url, commit);
    });
    this.requests[channel]++;
    const ids = deploys.map(({ id }) => id);
    for (const id of ids) if (!this.finished.has(id)) this.unfinished.add(id);
    return ids;
  }

  /** Reads deploys as they end, since one that changed nothing soon leaves the history. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      for (const id of [...this.unfinished]) await this.#look(id);
      await sleep(250);
    }
  }

  /** The newest generation that a deploy has finished bringing to the lane. */
  applied(lane: Lane, before = Number.POSITIVE_INFINITY): number {
    const generations = [...this.finished.values()]
      .map(({ deploy }) => deploy)
      .filter(({ app, state }) => app === lane.name && state === "succeeded")
      .filter(({ finishedAt = "" }) => Date.parse(finishedAt) < before)
      .map(({ revision = "" }) => lane.generations.get(revision) ?? 0);
    return Math.max(0, ...generations);
  }

  async #look(id: string): Promise<void> {
    const { client } = this.site;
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
      this.finished.set(id, { deploy, logs });
    } catch (error) {
      if (error instanceof TransientError) return;
      if (!(error instanceof NotFoundError)) throw error;
      this.lost.push(id);
    }
    this.unfinished.delete(id);
  }

  async #deliver(url: string, commit: string): Promise<{ id: string }[]> {
    const repository = { clone_url: url, html_url: url, default_branch: "main" };
    const body = JSON.stringify({ ref: "refs/heads/main", after: commit, deleted: false, repository });
    const signature = createHmac("sha256", this.site.secrets.webhook).update(body).digest("hex");
    const headers = {
      "content-type": "application/json",
      "x-github-event": "push",
      "x-hub-signature-256": `sha256=${signature}`,
    };
    const { status, text } = await fetch(`${this.site.url}/webhooks/github`, {
      method: "POST",
      headers,
      body,
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => ({ status: 503, text: "" }));
    if (status === 202) return Accepted.parse(JSON.parse(text)).deploys;
    throw new (status === 503 ? TransientError : Error)(`A webhook was answered with ${status}: ${text}`);
  }

  async #persistently<T>(call: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + 120_000;
    for (; ; this.repeats++) {
      try {
        return await call();
      } catch (error) {
        if (!(error instanceof TransientError) || Date.now() > deadline) throw error;
        await sleep(200);
      }
    }
  }
}
