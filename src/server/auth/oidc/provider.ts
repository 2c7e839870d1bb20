import * as openid from "openid-client";
import type { OidcConfig } from "../../../config/server.ts";
import { messageOf, TransientError } from "../../../model/errors.ts";
import { HttpError } from "../../errors.ts";
import type { Attempt } from "./attempt.ts";
import { Issuer, issuerTimeoutMs } from "./issuer.ts";

export type Claims = { sub: string; [name: string]: unknown };

/** The authorization code flow, with PKCE. */
export class Provider {
  #issuer: Issuer | undefined;

  async authorizationUrl(oidc: OidcConfig, attempt: Attempt, callbackUrl: string): Promise<string> {
    const client = await this.#client(oidc);
    // Some refuse a scope that they lack.
    const { scopes_supported: offered } = client.serverMetadata();
    const scopes =
      oidc.scopes ?? ["profile", "email", "groups"].filter((scope) => offered?.includes(scope) ?? true);
    return openid.buildAuthorizationUrl(client, {
      redirect_uri: callbackUrl,
      scope: [...new Set(["openid", ...scopes])].join(" "),
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: "S256",
    }).href;
  }

  /** Trades the code in `callback` for what the provider says of the person. */
  async claims(oidc: OidcConfig, attempt: Attempt, callback: URL): Promise<Claims> {
    const client = await this.#client(oidc);
    const checks = {
      expectedState: attempt.state,
      expectedNonce: attempt.nonce,
      pkceCodeVerifier: attempt.verifier,
    };
    const tokens = await openid.authorizationCodeGrant(client, callback, checks).catch(explain);
    // openid-client leaves the signature to TLS.
    const claims = await this.#issuerOf(oidc).verify(tokens.id_token ?? "", [oidc.clientId]);
    const { sub } = claims;
    if (!sub) throw new HttpError(401, "The provider's ID token has no subject.");
    const isWhole = [oidc.groupsClaim, oidc.nameClaim ?? "preferred_username"].every(
      (name) => name in claims,
    );
    if (isWhole || !client.serverMetadata().userinfo_endpoint) return { ...claims, sub };
    return { ...claims, ...(await openid.fetchUserInfo(client, tokens.access_token, sub).catch(explain)) };
  }

  #issuerOf({ issuer }: OidcConfig): Issuer {
    if (this.#issuer?.url !== issuer) this.#issuer = new Issuer(issuer);
    return this.#issuer;
  }

  async #client(oidc: OidcConfig): Promise<openid.Configuration> {
    const metadata = await this.#issuerOf(oidc).metadata();
    if (!metadata.authorization_endpoint || !metadata.token_endpoint)
      throw new HttpError(502, `${oidc.issuer} offers no sign-in for people. Check server.oidc.issuer.`);
    const secret = oidc.clientSecret?.reveal();
    // Providers disagree on how a secret is escaped in the header, so the body is preferred.
    const takesBody = metadata.token_endpoint_auth_methods_supported?.includes("client_secret_post") ?? true;
    const withSecret = takesBody ? openid.ClientSecretPost : openid.ClientSecretBasic;
    const client = new openid.Configuration(
      metadata,
      oidc.clientId,
      {},
      secret ? withSecret(secret) : openid.None(),
    );
    client.timeout = issuerTimeoutMs / 1000;
    // The config has allowed this on loopback only.
    if (oidc.issuer.startsWith("http:")) openid.allowInsecureRequests(client);
    return client;
  }
}

function explain(error: unknown): never {
  if (error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError) {
    const reason = (error.error_description ?? error.error).slice(0, 200).replace(/\.$/, "");
    throw new HttpError(401, `The provider refused the sign-in: ${reason}.`);
  }
  const reason = messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
  if (error instanceof TypeError || (error instanceof openid.ClientError && error.code === "OAUTH_TIMEOUT"))
    throw new TransientError(`Cannot reach the provider: ${reason}.`);
  throw new HttpError(401, `The provider's answer is not valid: ${reason}.`);
}
