import { type ConnectionOptions, createSecureContext } from "node:tls";
import { type Dispatcher, Pool, ProxyAgent } from "undici";

export type TlsSettings = Pick<
  ConnectionOptions,
  "ca" | "cert" | "key" | "servername" | "rejectUnauthorized"
>;

const connectTimeoutMs = 10_000;
/** Below the idle limits of common load balancers, which drop a connection without a word. */
const keepAliveTimeout = 30_000;

/** Kept-alive connections to one origin. Idle ones do not keep the process running. */
export function createDispatcher(
  origin: string,
  proxy: string | undefined,
  settings: TlsSettings,
): Dispatcher {
  const { ca, cert, key, ...checks } = settings;
  // Go trusts whichever certificate it is given; OpenSSL by default only a root.
  const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  const tls = { ...checks, secureContext, timeout: connectTimeoutMs };
  return proxy === undefined
    ? new Pool(origin, { connect: tls, keepAliveTimeout })
    : new ProxyAgent({ uri: proxy, requestTls: tls, keepAliveTimeout });
}
