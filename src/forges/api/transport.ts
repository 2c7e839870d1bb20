import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { messageOf, PermanentError, TransientError } from "../../model/errors.ts";
import type { Reply } from "./reply.ts";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export interface Message {
  method: Method;
  headers: Record<string, string>;
  body: string | undefined;
}

/** A call that was sent and never answered. The forge may yet carry it out, even after a later one. */
export class UnansweredError extends TransientError {
  constructor(
    message: string,
    readonly isTimeout = false,
  ) {
    super(message);
  }
}

const maxBytes = 32 * 2 ** 20;
const maxRedirects = 5;
const redirects = [301, 302, 307, 308];

/** HTTP for forges: kept-alive connections, proxies, private authorities, and redirects within one origin. */
export class Transport {
  readonly #agents = new Map<string, Dispatcher>();
  #isClosed = false;

  constructor(private readonly timeoutMs = 20_000) {}

  /** A repository that was renamed redirects. `ca` is the path of a PEM file. */
  async send(start: URL, message: Message, ca: string | undefined): Promise<Reply> {
    let url = start;
    for (let hops = 0; hops <= maxRedirects; hops++) {
      const reply = await this.#exchange(url, message, this.#agent(ca));
      const { location } = reply.headers;
      const next = redirects.includes(reply.status) && location && URL.parse(location, url.href);
      if (!next) return reply;
      if (next.origin !== start.origin) {
        throw new PermanentError(
          `${start.origin} redirects to ${next.origin}, which gets no credentials. If the API is there, set forge.api.`,
        );
      }
      url = next;
    }
    throw new PermanentError(`${start.host} redirected more than ${maxRedirects} times.`);
  }

  /** Cuts off the calls under way. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#agents.values()].map((agent) => agent.destroy()));
  }

  async #exchange(url: URL, message: Message, dispatcher: Dispatcher): Promise<Reply> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      const { statusCode: status, headers, body } = await request(url, { ...message, dispatcher, signal });
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of body) {
        size += chunk.length;
        if (size > maxBytes)
          throw new PermanentError(`${url.host} sent more than the limit of ${maxBytes} bytes.`);
        chunks.push(chunk);
      }
      const joined = Object.entries(headers).map(([name, value]) => [name, [value].flat().join(", ")]);
      return { status, url, headers: Object.fromEntries(joined), body: Buffer.concat(chunks) };
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      if (signal.aborted)
        throw new UnansweredError(`${url.host} did not answer in ${this.timeoutMs / 1000}s.`, true);
      throw explain(error, url);
    }
  }

  #agent(ca: string | undefined): Dispatcher {
    if (this.#isClosed) throw new TransientError("This process is stopping.");
    // Keyed by content, so that a rotated file takes effect without a restart.
    const authority = ca === undefined ? "" : readAuthority(ca);
    const tls = authority ? { ca: [...rootCertificates, authority] } : {};
    const agent = this.#agents.get(authority) ?? new EnvHttpProxyAgent({ connect: tls, requestTls: tls });
    this.#agents.set(authority, agent);
    return agent;
  }
}

function readAuthority(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new PermanentError(`Cannot read a "ca" of "repositories": ${messageOf(error)}`);
  }
}

function explain(error: unknown, { host }: URL): Error {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  const message = `${host} cannot be reached: ${messageOf(error) || code}.`;
  if (/CERT|LEAF_SIGNATURE/.test(code))
    return new PermanentError(`${message} For a private authority, set "ca" under "repositories".`);
  const wasNotSent = /REFUSED|NOTFOUND|EAI_AGAIN|UNREACH|CONNECT_TIMEOUT/.test(code);
  return wasNotSent ? new TransientError(message) : new UnansweredError(message);
}
