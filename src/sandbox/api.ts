import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { Client, Pool } from "undici";
import { z } from "zod";

export interface Credentials {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
}

const watchEvent = z.object({ type: z.string(), object: z.unknown() });

/** The little of the Kubernetes API that the sandbox itself needs. */
export class Api {
  readonly #pool: Pool;
  /** The watch never ends, so no other request may queue behind it. */
  readonly #watcher: Client;
  readonly #headers: Record<string, string>;

  constructor({ server, ca, token }: Credentials) {
    this.#pool = new Pool(server, { connect: { ca }, connections: 16 });
    this.#watcher = new Client(server, { connect: { ca } });
    this.#headers = { authorization: `Bearer ${token}`, "user-agent": "sandbox" };
  }

  async has(path: string): Promise<boolean> {
    const response = await this.#pool.request({ method: "GET", path, headers: this.#headers });
    await response.body.dump();
    return response.statusCode === 200;
  }

  /** False if the object is gone or another writer came first; a watch then reports what happened. */
  async write(method: "POST" | "PATCH" | "DELETE", path: string, body: object): Promise<boolean> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { ...this.#headers, "content-type": type };
    const response = await this.#pool.request({ method, path, headers, body: JSON.stringify(body) });
    const text = await response.body.text();
    if (response.statusCode === 404 || response.statusCode === 409) return false;
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${text}`);
    return true;
  }

  /** Reports every object of a collection, then each change. After a break it reports them all again. */
  async watch(path: string, signal: AbortSignal, report: (object: unknown) => void): Promise<void> {
    while (!signal.aborted) {
      await this.#watchOnce(path, signal, report).catch(() => undefined);
      await delay(200, undefined, { signal }).catch(() => undefined);
    }
  }

  async #watchOnce(path: string, signal: AbortSignal, report: (object: unknown) => void): Promise<void> {
    const { body } = await this.#watcher.request({
      method: "GET",
      path,
      // Without a version the server waits for its cache to reach etcd's newest one. etcd 3.4.16 sends no
      // progress reports, so that happens only when the very last write was to this collection.
      query: { watch: true, resourceVersion: 0 },
      headers: this.#headers,
      bodyTimeout: 0,
      signal,
    });
    // The line reader stops listening for errors when its loop ends.
    body.on("error", () => undefined);
    for await (const line of createInterface({ input: body })) {
      const { type, object } = watchEvent.parse(JSON.parse(line));
      if (type === "ADDED" || type === "MODIFIED") report(object);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#pool.destroy(), this.#watcher.destroy()]);
  }
}
