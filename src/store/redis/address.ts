import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { type ConnectionOptions, createSecureContext, rootCertificates } from "node:tls";
import type { RedisOptions } from "ioredis";
import type { RedisConfig, SentinelConfig } from "../../config/config.ts";
import { messageOf, UsageError } from "../../model/errors.ts";

/** The way to one Redis. */
export interface RedisAddress {
  /** For messages, so without the password. */
  name: string;
  /** The config keys to check when it cannot be reached. */
  setting: string;
  /** The config keys that hold its credentials. */
  credentials: string;
  url?: string;
  options: RedisOptions;
  /** Asked before each connection, since the embedded Redis has a new socket after a restart. */
  socket?: () => Promise<string>;
}

export function embeddedAddress(socket: () => Promise<string>): RedisAddress {
  return { name: "the embedded Redis", setting: "TOWLINE_HOME", credentials: "", options: {}, socket };
}

/** Nothing if the config leaves Redis to be embedded. */
export function configuredAddress({ url, sentinel, ca }: RedisConfig): RedisAddress | undefined {
  if (sentinel) return sentinelAddress(sentinel, ca);
  return url && urlAddress(url.reveal(), ca);
}

export function urlAddress(url: string, ca?: string): RedisAddress {
  const parsed = URL.parse(url);
  if (parsed?.protocol !== "redis:" && parsed?.protocol !== "rediss:")
    throw new UsageError("redis.url must be a redis:// or rediss:// URL.");
  const address = { name: `Redis at ${parsed.host}`, setting: "redis.url", credentials: "redis.url", url };
  if (parsed.protocol === "redis:") {
    if (ca === undefined) return { ...address, options: {} };
    throw new UsageError("redis.ca is set, but redis.url asks for no TLS. Begin it with rediss://.");
  }
  const host = parsed.hostname.replace(/^\[|\]$/g, "");
  // Hosted services route by the server name, which Node sends only when told to.
  const servername = isIP(host) ? undefined : host;
  return {
    ...address,
    options: { tls: { host, port: Number(parsed.port || 6379), servername, ...trust(ca) } },
  };
}

function sentinelAddress(config: SentinelConfig, ca: string | undefined): RedisAddress {
  const { addresses, name, username, password, sentinelPassword = password } = config;
  const tls = config.tls ? trust(ca) : undefined;
  return {
    name: `Redis ${JSON.stringify(name)}`,
    setting: "redis.sentinels",
    credentials: "redis.password or redis.sentinelPassword",
    options: {
      // ioredis adds the sentinels that it learns of to this list.
      sentinels: structuredClone(addresses),
      name,
      username,
      password: password?.reveal(),
      // A sentinel that has no password accepts any.
      sentinelPassword: sentinelPassword?.reveal(),
      ...(tls && { tls, sentinelTLS: tls, enableTLSForSentinelMode: true }),
      // A frozen primary closes no connection, so only the sentinels' announcement ends the wait for it.
      failoverDetector: true,
      disconnectTimeout: 250,
      sentinelCommandTimeout: 1500,
      sentinelReconnectStrategy: () => 1000,
    },
  };
}

function trust(ca: string | undefined): ConnectionOptions {
  if (ca === undefined) return {};
  try {
    // Given as `ca`, all the root certificates would be parsed again for each socket.
    return { secureContext: createSecureContext({ ca: [...rootCertificates, readFileSync(ca, "utf8")] }) };
  } catch (error) {
    throw new UsageError(`redis.ca cannot be read: ${messageOf(error)}`);
  }
}
