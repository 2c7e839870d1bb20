import { LRUCache } from "lru-cache";
import type { RegistryConfig } from "../config/config.ts";
import { ociAddress, Reach } from "../formats/reach.ts";
import { sha256 } from "../model/digest.ts";
import { dockerHub, normalizeHost, type Repository } from "../model/image-reference.ts";
import type { SecretMask } from "../model/secret-mask.ts";
import type { Limits } from "../model/team.ts";
import { type AuthRequest, basic, type Grant } from "./authentication.ts";
import { type RegistryCredential, RegistryCredentials } from "./credentials.ts";
import { referralGuard } from "./referrals.ts";
import type { RegistryReply } from "./reply.ts";
import { RepositoryAccess } from "./repository-access.ts";
import { type Message, type Route, Transport } from "./transport.ts";

/** What a caller must give to open a repository. A stage's context has all of it. */
export interface RegistryContext {
  config: { registries: ReadonlyMap<string, RegistryConfig> };
  /** Receives every password and token before it is used. */
  secrets: SecretMask;
  signal: AbortSignal;
  /** A repository outside their `sources` is asked as a stranger would, with no credentials. */
  limits?: readonly Limits[];
}

/** One repository, as one credential sees it. */
export interface RepositoryClient {
  repository: Repository;
  /** Equal for clients that see the same content, so a key for caches. */
  viewpoint: string;
  /** Equal only for the very same credential. A viewpoint takes a credential helper's word for who that is. */
  holder: string;
  /** How many pieces of work may talk to its host at once, over all workers. */
  concurrency: number;
  /**
   * An authenticated request. `target` is relative to `/v2/NAME/`, or a URL that the registry gave.
   * Throws when access is denied or the host is out of reach; any other status is the caller's to judge.
   */
  request(target: string | URL, message: Omit<Message, "authorization" | "body">): Promise<RegistryReply>;
}

/** What holds for one repository, beyond the config's entry for its host. */
export interface RegistryTerms {
  /** The repository that this one is the mirror of. Limits judge that one. */
  written?: Repository;
  /** The config has given it as an `http://` mirror. */
  isPlainMirror?: boolean | undefined;
  /** What an app brings. This machine's credentials are never sent on the strength of its `authority` or `insecure`. */
  app?:
    | { credential: RegistryCredential | undefined; authority: string | undefined; insecure: boolean }
    | undefined;
}

const defaultConcurrency = 8;

/** A process's way to OCI registries. It keeps connections and tokens from one piece of work to the next. */
export class Registries {
  readonly #grants = new LRUCache<string, Grant>({ max: 1000 });
  readonly #credentials: RegistryCredentials;
  readonly #transport: Transport;

  constructor({ env = process.env, timeoutMs = 20_000 } = {}) {
    this.#credentials = new RegistryCredentials(env);
    this.#transport = new Transport(env, timeoutMs);
  }

  /** Finds the credentials, and does not yet contact the registry. */
  async open(
    repository: Repository,
    { config, secrets, signal, limits }: RegistryContext,
    { written = repository, isPlainMirror = false, app }: RegistryTerms = {},
  ): Promise<RepositoryClient> {
    const { host, path } = repository;
    const [, configured] = [...config.registries].find(([key]) => normalizeHost(key) === host) ?? [];
    const mayBePlain = isPlainMirror || (configured?.insecure ?? false);
    const insecure = mayBePlain || (app?.insecure ?? false);
    const reach = new Reach(limits);
    const withheld = reach.refusal("No credentials were sent, since", ociAddress(written));
    const own =
      withheld || app?.credential || insecure !== mayBePlain
        ? []
        : await this.#credentials.find(host, configured);
    const credentials = app?.credential ? [app.credential] : own;
    const authority = own.length === 0 ? app?.authority : undefined;
    for (const secret of credentials.flatMap((one) => [one.secret, basic(one)])) secrets.add(secret);

    const endpoint = host === dockerHub ? "registry-1.docker.io" : host;
    const base = new URL(`${insecure ? "http" : "https"}://${endpoint}/v2/${path}/`);
    const admit = referralGuard(reach, repository, base);
    const route: Route = { host, insecure, ca: configured?.ca, authority, admit, signal };
    const send: AuthRequest["send"] = (url, message) => this.#transport.send(url, message, route);
    const [first, ...others] = credentials;
    const holder = sha256(
      JSON.stringify([base, first?.username, first?.secret, ...others.map(basic), ...reach.viewpoint]) +
        (authority ?? ""),
    );
    const identities = [first?.identity, ...others.map(({ identity }) => identity)];
    const grants = this.#grants;
    const access = new RepositoryAccess({
      repository,
      origin: base.origin,
      credentials,
      withheld,
      grants,
      holder,
      secrets,
      send,
    });
    return {
      repository,
      viewpoint: sha256(JSON.stringify([repository.id, ...identities, ...reach.viewpoint])),
      holder,
      concurrency: configured?.concurrency ?? defaultConcurrency,
      request: (target, message) => access.request(new URL(target, base), message),
    };
  }
}
