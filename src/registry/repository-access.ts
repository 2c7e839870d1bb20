import type { LRUCache } from "lru-cache";
import type { Repository } from "../model/image-reference.ts";
import type { SecretMask } from "../model/secret-mask.ts";
import { AccessDenied, type AuthRequest, authenticate, type Grant } from "./authentication.ts";
import type { RegistryCredential } from "./credentials.ts";
import { describeReply, type RegistryReply } from "./reply.ts";
import type { Message } from "./transport.ts";

interface Parts {
  repository: Repository;
  /** The registry's own. */
  origin: string;
  /** Tried in this order. */
  credentials: readonly RegistryCredential[];
  /** Why there are none, if a limit is the reason. */
  withheld: string | undefined;
  /** Those of the whole process. This repository's and these credentials' are under `holder`. */
  grants: LRUCache<string, Grant>;
  holder: string;
  secrets: SecretMask;
  send: AuthRequest["send"];
}

/** The registry, one that it redirects to, and one more. */
const mostChallengers = 3;

/**
 * Requests that answer challenges. The registry gets its credentials, and a host that it refers to none.
 * Each token goes only to the origin that asked for it.
 */
export class RepositoryAccess {
  constructor(private readonly parts: Parts) {}

  async request(url: URL, message: Message): Promise<RegistryReply> {
    const send = (): Promise<RegistryReply> =>
      this.parts.send(url, { ...message, authorization: (origin) => this.#authorization(origin) });
    let reply = await send();
    const answered = new Set<string>();
    while (reply.status === 401 && !answered.has(reply.url.origin) && answered.size < mostChallengers) {
      answered.add(reply.url.origin);
      reply = await this.#answer(reply, send);
    }
    if (!isRefusal(reply)) return reply;
    this.parts.grants.delete(this.#grantKey(reply.url.origin));
    throw this.#denied(reply.url, reply);
  }

  /** Sends again with a grant for each credential in turn, until the challenger takes one. */
  async #answer(challenge: RegistryReply, resend: () => Promise<RegistryReply>): Promise<RegistryReply> {
    const { repository, credentials, grants, send } = this.parts;
    const { origin, host, pathname } = challenge.url;
    const isOwn = origin === this.parts.origin;
    const [, path = repository.path] = /^\/v2\/(.+)\/(?:manifests|blobs|tags)\/[^/]+$/.exec(pathname) ?? [];
    const challenger = isOwn ? repository : { host, path };
    const denied = (refusal: RegistryReply): AccessDenied => this.#denied(challenge.url, refusal);
    const attempt = async (credential: RegistryCredential | undefined): Promise<RegistryReply> => {
      const grant = await authenticate(challenge, { ...challenger, credential, send, denied });
      grants.set(this.#grantKey(origin), grant, { ttl: grant.lifeMs });
      return resend();
    };
    const offered = isOwn ? credentials : [];
    for (const credential of offered.slice(0, -1)) {
      try {
        const reply = await attempt(credential);
        if (!isRefusal(reply) || reply.url.origin !== origin) return reply;
      } catch (error) {
        if (!(error instanceof AccessDenied)) throw error;
      }
    }
    return attempt(offered.at(-1));
  }

  #authorization(origin: string): string | undefined {
    const grant = this.parts.grants.get(this.#grantKey(origin));
    if (grant) this.parts.secrets.add(grant.secret);
    return grant && `${grant.scheme} ${grant.secret}`;
  }

  #grantKey(origin: string): string {
    return `${this.parts.holder} ${origin}`;
  }

  #denied(by: URL, reply: RegistryReply): AccessDenied {
    const { repository, origin, credentials, withheld } = this.parts;
    const { host, path } = repository;
    const denied = `denied access to ${path} with ${describeReply(reply)}`;
    if (withheld) return new AccessDenied(`${by.host} ${denied}. ${withheld}`);
    if (by.origin !== origin) {
      return new AccessDenied(
        `${host} refers to ${by.host}, which ${denied}. Credentials are not passed on. If that is a private registry, name it in place of ${host}.`,
      );
    }
    const advice =
      credentials.length > 0
        ? `and the credentials from ${credentials.map((credential) => credential.origin).join(" and ")}`
        : `or give credentials under registries.${host}, with "docker login" or with "helm registry login"`;
    return new AccessDenied(`${host} ${denied}. Check the image's name, ${advice}.`);
  }
}

function isRefusal({ status }: RegistryReply): boolean {
  return status === 401 || status === 403;
}
