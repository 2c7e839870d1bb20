import { isIP } from "node:net";
import { type ConnectionOptions, checkServerIdentity, createSecureContext } from "node:tls";
import { type Dispatcher, Pool, ProxyAgent } from "undici";

export interface TlsSettings extends Pick<ConnectionOptions, "ca" | "cert" | "key"> {
  /** The name or address that the server's certificate must have, if not the URL's. */
  serverName?: string | undefined;
  insecure?: boolean | undefined;
}

const connectTimeoutMs = 10_000;
/** Below the idle limits of common load balancers, which drop a connection without a word. */
const keepAliveTimeout = 30_000;

/** Kept-alive connections to one origin. Idle ones do not keep the process running. */
export function createDispatcher(
  origin: string,
  proxy: string | undefined,
  settings: TlsSettings,
): Dispatcher {
  const { ca, cert, key, serverName, insecure } = settings;
  // Go trusts whichever certificate it is given; OpenSSL by default only a root.
  const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  const tls = {
    secureContext,
    timeout: connectTimeoutMs,
    rejectUnauthorized: !insecure,
    // The handshake can carry a name but no address, so the check is told separately.
    servername: serverName && !isIP(serverName) ? serverName : undefined,
    checkServerIdentity: (host, certificate) => checkServerIdentity(serverName ?? host, certificate),
  } satisfies ConnectionOptions;
  return proxy === undefined
    ? new Pool(origin, { connect: tls, keepAliveTimeout })
    : new ProxyAgent({ uri: proxy, requestTls: tls, keepAliveTimeout });
}
