import { createHmac, randomBytes } from "node:crypto";
import { z } from "zod";
import type { ServerConfig } from "../../config/server.ts";
import { sha256 } from "../../model/digest.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { Cookie } from "./cookies.ts";
import { type Principal, principalOfPerson, principalOfToken } from "./principal.ts";
import { findToken } from "./tokens.ts";

const lifeMs = 12 * 3_600_000;
const codeLifeMs = 60_000;

export const sessionCookie = new Cookie("towline-session", lifeMs, "Path=/; HttpOnly; SameSite=Strict");

/** As the provider described them when they signed in. */
const Person = z.object({ issuer: z.string(), name: z.string(), groups: z.array(z.string()) });
export type Person = z.infer<typeof Person>;

const Holder = z.discriminatedUnion("kind", [
  Person.extend({ kind: z.literal("person") }),
  // Made from the token's value, so that changing or removing the token ends the session.
  z.object({ kind: z.literal("token"), proof: z.string() }),
]);
type Holder = z.infer<typeof Holder>;

/** `digest` ties a record to its key, so that a copy under another key opens nothing. */
const Stored = z.object({ digest: z.string(), expiresAt: z.number(), holder: Holder });

export interface OpenedSession {
  secret: string;
  expiresAt: Date;
}

export const isSessionSecret = (text: string): boolean => /^tws_[\w-]{43}$/.test(text);

const random = (): string => randomBytes(32).toString("base64url");
const prove = (token: string, secret: string): string =>
  createHmac("sha256", token).update(secret).digest("hex");

/**
 * Sessions are in Redis, under digests of their secrets. They hold who signed in and no rights, which come from the
 * config at each request.
 */
export class Sessions {
  constructor(private readonly pipeline: Pick<Pipeline, "config" | "withBackend">) {}

  openForPerson(person: Person): Promise<OpenedSession> {
    return this.#put(`tws_${random()}`, { kind: "person", ...person }, lifeMs);
  }

  openForToken(token: string): Promise<OpenedSession> {
    const secret = `tws_${random()}`;
    return this.#put(secret, { kind: "token", proof: prove(token, secret) }, lifeMs);
  }

  /** Nothing, if the session has ended. */
  async principal(secret: string): Promise<Principal | undefined> {
    const holder = isSessionSecret(secret) ? await this.#get(secret) : undefined;
    return holder && principalOf(holder, secret, this.pipeline.config.server);
  }

  /** Gives whose it was. */
  async end(secret: string): Promise<Principal | undefined> {
    if (!isSessionSecret(secret)) return undefined;
    const principal = await this.principal(secret);
    return (await this.#remove(secret)) ? principal : undefined;
  }

  /** A code passes through the browser to the command line, so it is of no use without what `challenge` is a digest of. */
  async issueCode(person: Person, challenge: string): Promise<string> {
    const code = random();
    await this.#put(`code ${code} ${challenge}`, { kind: "person", ...person }, codeLifeMs);
    return code;
  }

  /** Works once. */
  async redeemCode(code: string, verifier: string): Promise<Person | undefined> {
    const secret = `code ${code} ${sha256(verifier)}`;
    const holder = await this.#get(secret);
    return holder?.kind === "person" && (await this.#remove(secret)) ? holder : undefined;
  }

  async #put(secret: string, holder: Holder, forMs: number): Promise<OpenedSession> {
    const stored = { digest: sha256(secret), expiresAt: Date.now() + forMs, holder };
    await this.pipeline.withBackend(({ store: { keyspace, blobs } }) =>
      keyspace.redis.set(keyspace.key("session", stored.digest), blobs.sealer.sealJson(stored), "PX", forMs),
    );
    return { secret, expiresAt: new Date(stored.expiresAt) };
  }

  #get(secret: string): Promise<Holder | undefined> {
    const digest = sha256(secret);
    return this.pipeline.withBackend(async ({ store: { keyspace, blobs } }) => {
      const { sealer } = blobs;
      const sealed = await keyspace.redis.getBuffer(keyspace.key("session", digest));
      if (!sealed || !sealer.canOpen(sealed)) return undefined;
      // Or whoever can write to Redis could sign in, and have the server decrypt for them.
      if (sealer.keyIds.length > 0 && !sealer.authenticates(sealed)) return undefined;
      const stored = Stored.safeParse(sealer.openJson(sealed)).data;
      return stored?.digest === digest && stored.expiresAt > Date.now() ? stored.holder : undefined;
    });
  }

  #remove(secret: string): Promise<boolean> {
    return this.pipeline.withBackend(
      async ({ store: { keyspace } }) =>
        (await keyspace.redis.del(keyspace.key("session", sha256(secret)))) > 0,
    );
  }
}

function principalOf(holder: Holder, secret: string, server: ServerConfig): Principal | undefined {
  if (holder.kind === "person")
    return holder.issuer === server.oidc?.issuer ? principalOfPerson(holder, server) : undefined;
  const token = findToken(server.tokens, holder.proof, (value) => prove(value, secret));
  return token && principalOfToken(token, server);
}
