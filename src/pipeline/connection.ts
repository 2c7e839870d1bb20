import { once } from "node:events";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import { messageOf, PermanentError, TransientError, UsageError } from "../model/errors.ts";

const patienceMs = 5000;

/** Opens connections to one Redis: a URL, or the path of the embedded one's socket. */
export class RedisServer {
  /** Without the password. */
  readonly name: string;
  readonly #connections: Redis[] = [];

  constructor(
    private readonly address: { url: string } | { socket: string },
    private readonly logger: Logger,
    /** Connections are handed out even if Redis is away, and keep trying. */
    private readonly outlastsRedis = false,
  ) {
    this.name = "socket" in address ? "the embedded Redis" : `Redis at ${hostOf(address.url)}`;
  }

  /** For requests: a command fails at once while Redis is away, and after a while if it is silent. */
  connectImpatiently(): Promise<Redis> {
    return this.#connect({
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: 2 * patienceMs,
    });
  }

  /** For work: a command waits for Redis to come back. */
  connectPatiently(): Promise<Redis> {
    return this.#connect({ maxRetriesPerRequest: null });
  }

  /** Names Redis in an error that came from one of its connections, and leaves others as they are. */
  explain(error: unknown, redis: Redis): unknown {
    if (error instanceof PermanentError || error instanceof TransientError) return error;
    if (redis.status !== "ready") return new TransientError(`Cannot reach ${this.name}.`, { cause: error });
    const fromRedis =
      error instanceof Error && (error.name === "ReplyError" || error.message === "Command timed out");
    return fromRedis ? new TransientError(`${this.name} did not take a command: ${error.message}`) : error;
  }

  disconnect(): void {
    for (const redis of this.#connections) redis.disconnect();
  }

  async #connect(options: RedisOptions): Promise<Redis> {
    const settings = {
      ...options,
      connectTimeout: patienceMs,
      retryStrategy: (times: number) => Math.min(50 * times, 500),
    };
    const { address } = this;
    const redis =
      "socket" in address
        ? new Redis({ path: address.socket, ...settings })
        : new Redis(address.url, settings);
    this.#connections.push(redis);
    // Each queue and worker on the connection listens to it.
    redis.setMaxListeners(0);
    await this.#awaitReady(redis);
    if (this.#connections[0] !== redis) return redis;
    if (redis.status === "ready") this.#logOutages(redis);
    else redis.once("ready", () => this.#logOutages(redis));
    return redis;
  }

  async #awaitReady(redis: Redis): Promise<void> {
    const signal = AbortSignal.timeout(this.outlastsRedis ? 2000 : patienceMs);
    let reason = "no answer";
    redis.on("error", (error) => {
      reason = messageOf(error) || String(Reflect.get(error, "code"));
    });
    while (redis.status !== "ready") {
      const isReady = await once(redis, "ready", { signal }).catch(() => false);
      if (/^(NOAUTH|WRONGPASS)/.test(reason)) {
        throw new UsageError(`${this.name} refused the credentials in redis.url: ${reason}`);
      }
      if (this.outlastsRedis && !isReady) {
        if (this.#connections[0] === redis)
          this.logger.warn(`Cannot reach ${this.name}: ${reason}. Still trying.`);
        return;
      }
      if (signal.aborted) throw new TransientError(`Cannot reach ${this.name}: ${reason}. Check redis.url.`);
    }
  }

  #logOutages(redis: Redis): void {
    redis.once("reconnecting", () => {
      this.logger.warn(`Lost the connection to ${this.name}. Reconnecting.`);
      redis.once("ready", () => {
        this.logger.info(`Connected to ${this.name} again.`);
        this.#logOutages(redis);
      });
    });
  }
}

function hostOf(url: string): string {
  const parsed = URL.parse(url);
  if (parsed?.protocol === "redis:" || parsed?.protocol === "rediss:") return parsed.host;
  throw new UsageError("redis.url must be a redis:// or rediss:// URL.");
}
