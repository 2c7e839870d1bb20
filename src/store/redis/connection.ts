import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { type ConnectionOptions, rootCertificates } from "node:tls";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import { messageOf, PermanentError, TransientError, UsageError } from "../../model/errors.ts";
import { tlsConnector } from "./tls-connector.ts";

const patienceMs = 5000;
const untrusted = /^(?!ERR_SSL).*(?:CERT|LEAF_SIGNATURE)/;

/** Opens connections to one Redis: a URL, or the path of the embedded one's socket. */
export class RedisServer {
  /** Without the password. */
  readonly name: string;
  readonly #connections: Redis[] = [];
  readonly #tls: ConnectionOptions | undefined;

  constructor(
    private readonly address: { url: string; ca?: string | undefined } | { socket: string },
    private readonly logger: Logger,
    /** Connections are handed out even if Redis is away, and keep trying. */
    private readonly outlastsRedis = false,
  ) {
    this.name = "socket" in address ? "the embedded Redis" : `Redis at ${parseUrl(address.url).host}`;
    this.#tls = "url" in address ? tlsFor(parseUrl(address.url), address.ca) : undefined;
  }

  /** For requests: a command fails at once while Redis is away, and after a while if it is silent. */
  connectForRequests(): Promise<Redis> {
    return this.#connect({
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: 2 * patienceMs,
    });
  }

  /** For work: a command waits for Redis to come back. */
  connectForWork(): Promise<Redis> {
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
      ...(this.#tls && { tls: this.#tls, Connector: tlsConnector(this.#tls) }),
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
    let [reason, code] = ["no answer", ""];
    redis.on("error", (error) => {
      code = String(Reflect.get(error, "code"));
      reason = messageOf(error).trim() || code;
    });
    while (redis.status !== "ready") {
      const isReady = await once(redis, "ready", { signal }).catch(() => false);
      if (/^(NOAUTH|WRONGPASS)/.test(reason)) {
        throw new UsageError(`${this.name} refused the credentials in redis.url: ${reason}`);
      }
      if (untrusted.test(code)) {
        throw new UsageError(
          `The certificate of ${this.name} is not trusted: ${reason}. For a private authority, set redis.ca.`,
        );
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

function parseUrl(url: string): URL {
  const parsed = URL.parse(url);
  if (parsed?.protocol === "redis:" || parsed?.protocol === "rediss:") return parsed;
  throw new UsageError("redis.url must be a redis:// or rediss:// URL.");
}

function tlsFor({ protocol, hostname, port }: URL, ca: string | undefined): ConnectionOptions | undefined {
  if (protocol === "redis:") {
    if (ca === undefined) return undefined;
    throw new UsageError("redis.ca is set, but redis.url asks for no TLS. Begin it with rediss://.");
  }
  const host = hostname.replace(/^\[|\]$/g, "");
  return {
    host,
    port: Number(port || 6379),
    // Hosted services route by the server name, which Node sends only when told to.
    servername: isIP(host) ? undefined : host,
    ca: ca && [...rootCertificates, readAuthority(ca)],
  };
}

function readAuthority(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new UsageError(`redis.ca cannot be read: ${messageOf(error)}`);
  }
}
