import { decodeJwt, type JWTPayload } from "jose";
import { type Jobs, type ServerConfig, withoutEndSlash } from "../../../config/server.ts";
import { matchesAny } from "../../../model/pattern.ts";
import { HttpError } from "../../errors.ts";
import { type Principal, principalOfJob } from "../principal.ts";
import { Issuer } from "./issuer.ts";

/** The identity tokens that CI platforms give their jobs. */
export class JobTokens {
  readonly #issuers = new Map<string, Issuer>();

  /** Nothing, if `token` is no identity token at all. Throws if it is one that no grant accepts. */
  async principal(token: string, server: ServerConfig): Promise<Principal | undefined> {
    const url = claimedIssuer(token);
    if (url === undefined) return undefined;
    const audiences = server.grants.flatMap(({ to }) =>
      to.kind === "job" && to.issuer === url ? to.audience : [],
    );
    // Before any request, so that a token cannot choose where the server sends one.
    if (audiences.length === 0) throw new HttpError(401, "No grant names the identity token's issuer.");
    const issuer = this.#issuers.get(url) ?? new Issuer(url);
    this.#issuers.set(url, issuer);
    const claims = await issuer.verify(token, audiences);
    const principal = principalOfJob((jobs) => jobs.issuer === url && fits(claims, jobs), server);
    if (principal) return principal;
    throw new HttpError(401, "The identity token is valid, but its claims match no grant.");
  }
}

function claimedIssuer(token: string): string | undefined {
  try {
    const { iss } = decodeJwt(token);
    return typeof iss === "string" ? withoutEndSlash(iss) : undefined;
  } catch {
    return undefined;
  }
}

function fits(given: JWTPayload, { audience, claims }: Jobs): boolean {
  const valuesOf = (name: string): string[] =>
    [given[name]]
      .flat()
      .filter((value) => ["string", "number", "boolean"].includes(typeof value))
      .map(String);
  return (
    valuesOf("aud").includes(audience) &&
    claims.every(([name, patterns]) => valuesOf(name).some((value) => matchesAny(patterns, value)))
  );
}
