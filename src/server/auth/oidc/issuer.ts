import { createLocalJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { z } from "zod";
import { withoutEndSlash } from "../../../config/server.ts";
import { messageOf, TransientError } from "../../../model/errors.ts";
import { isConfidential } from "../../../model/loopback.ts";
import { HttpError } from "../../errors.ts";
import { Allowance } from "../allowance.ts";

export const issuerTimeoutMs = 5000;
/** A key that the issuer has withdrawn works for this long. */
const freshMs = 10 * 60_000;
/** While the issuer is down, its last keys work for this long. */
const usableMs = 24 * 3_600_000;

/** None takes a shared secret, for which a public key could be passed off. */
const algorithms = [
  "EdDSA",
  "Ed25519",
  ...["RS", "PS", "ES"].flatMap((family) => [256, 384, 512].map((bits) => family + bits)),
];

const Endpoint = z.string().refine(isConfidential, "is not an https:// URL");
const Names = z.array(z.string()).optional();

const Metadata = z.object({
  issuer: z.string(),
  jwks_uri: Endpoint,
  authorization_endpoint: Endpoint.optional(),
  token_endpoint: Endpoint.optional(),
  userinfo_endpoint: Endpoint.optional(),
  scopes_supported: Names,
  token_endpoint_auth_methods_supported: Names,
  id_token_signing_alg_values_supported: Names,
  authorization_response_iss_parameter_supported: z.boolean().optional(),
});
export type Metadata = z.infer<typeof Metadata>;

const KeySet = z.object({ keys: z.array(z.looseObject({ kty: z.string() })) });

interface Published {
  metadata: Metadata;
  keys: JWTVerifyGetKey;
  readAt: number;
}

/** What an issuer of tokens publishes, as this process last read it. */
export class Issuer {
  readonly #reads = new Allowance(5, 10_000);
  #published: Published | undefined;
  #reading: Promise<void> | undefined;
  /** Why the last read failed, if it did. */
  #failure: string | undefined;

  constructor(readonly url: string) {}

  async metadata(): Promise<Metadata> {
    return (await this.#current()).metadata;
  }

  /** Checks a token's signature, issuer, audience and times, and gives its claims. */
  async verify(token: string, audience: string[]): Promise<JWTPayload> {
    const check = async (): Promise<JWTPayload> => {
      const { keys, metadata } = await this.#current();
      const expected = { issuer: metadata.issuer, audience, algorithms, requiredClaims: ["exp"] };
      const { payload } = await jwtVerify(token, keys, { ...expected, clockTolerance: 30 });
      // The tolerance is for a token that was made just now, by a clock that is ahead.
      if (Number(payload.exp) * 1000 <= Date.now()) throw new errors.JWTExpired("", payload);
      return payload;
    };
    return check()
      .catch(async (error: unknown) => {
        if (!isOfUnknownKey(error)) throw error;
        await this.#read();
        if (this.#failure) throw this.#unavailable();
        return check();
      })
      .catch((error: unknown) => {
        if (!(error instanceof errors.JOSEError)) throw error;
        throw new HttpError(401, `The identity token ${faultOf(error)}.`);
      });
  }

  async #current(): Promise<Published> {
    const age = (): number => performance.now() - (this.#published?.readAt ?? Number.NEGATIVE_INFINITY);
    if (age() > freshMs) {
      const reading = this.#read();
      // Once an issuer is known to be down, requests do not wait for it.
      if (!this.#failure || age() > usableMs) await reading;
    }
    if (!this.#published || age() > usableMs) throw this.#unavailable();
    return this.#published;
  }

  /** Anyone can send a token with an unknown key, so callers share reads, and only so many are made. */
  async #read(): Promise<void> {
    if (!this.#reading && this.#reads.spend()) this.#reading = this.#readNow();
    await this.#reading;
  }

  async #readNow(): Promise<void> {
    try {
      const metadata = await readJson(`${this.url}/.well-known/openid-configuration`, Metadata);
      if (withoutEndSlash(metadata.issuer) !== this.url)
        throw new Error(`it calls itself ${metadata.issuer}`);
      const keys = createLocalJWKSet(await readJson(metadata.jwks_uri, KeySet));
      [this.#published, this.#failure] = [{ metadata, keys, readAt: performance.now() }, undefined];
    } catch (error) {
      this.#failure = messageOf((error instanceof Error && error.cause) || error) || "the connection failed";
    }
    this.#reading = undefined;
  }

  #unavailable(): TransientError {
    return new TransientError(`Cannot read the keys of ${this.url}: ${this.#failure}.`);
  }
}

async function readJson<T>(url: string, schema: z.ZodType<T>): Promise<T> {
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(issuerTimeoutMs) });
  const body: unknown = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const { data, error } = schema.safeParse(body);
  if (!error) return data;
  const [issue] = error.issues;
  throw new Error(
    `${url} is not as OpenID Connect has it (${issue?.path.join(".") || "body"}: ${issue?.message})`,
  );
}

function isOfUnknownKey(error: unknown): boolean {
  return error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed;
}

function faultOf(error: errors.JOSEError): string {
  if (error instanceof errors.JWTExpired) return "has expired";
  if (error instanceof errors.JWTClaimValidationFailed) return `has a wrong or no "${error.claim}" claim`;
  return "is not signed by a key of its issuer";
}
