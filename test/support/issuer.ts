import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { onTestFinished } from "vitest";
import { listenOnFreePort } from "../../src/sandbox/ports.ts";

export async function signingKey(kid: string = randomUUID()) {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  return { kid, publicKey, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/**
 * An OpenID Connect issuer on loopback, for what Gitea cannot be made to do: issue tokens to CI jobs, change its
 * keys, go down, and answer wrongly. It signs anyone in, as whoever the test says.
 */
export async function testIssuer() {
  const first = await signingKey();
  const state = { keys: [first], keyReads: 0, isDown: false, metadata: {}, userinfo: {} };
  const codes = new Map<string, string>();
  const server = createServer(async (request, response) => {
    const send = (body: object, status = 200) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (state.isDown) return void response.destroy();
    if (request.url === "/keys") {
      state.keyReads++;
      return send({ keys: state.keys.map(({ jwk }) => jwk) });
    }
    if (request.url === "/userinfo") return send(state.userinfo);
    if (request.url === "/token") {
      const token = codes.get(new URLSearchParams(await text(request)).get("code") ?? "");
      if (!token) return send({ error: "invalid_grant", error_description: "<b>expired</b>" }, 400);
      return send({ id_token: token, access_token: "access", token_type: "bearer" });
    }
    const endpoints = { authorization_endpoint: `${url}/authorize`, token_endpoint: `${url}/token` };
    const algorithms = { id_token_signing_alg_values_supported: ["ES256"] };
    send({ issuer: url, jwks_uri: `${url}/keys`, ...endpoints, ...algorithms, ...state.metadata });
  });
  const url = `http://127.0.0.1:${await listenOnFreePort(server)}`;
  onTestFinished(() => server.close().closeAllConnections());

  const token = (claims: object, key = first) =>
    new SignJWT({ iss: url, aud: "towline", iat: seconds(0), exp: seconds(300), ...claims })
      .setProtectedHeader({ alg: "ES256", kid: key.kid })
      .sign(key.privateKey);

  /** Does a browser's part at the Towline server `own`, up to its callback, which `finish` asks for. */
  async function begin(own: string, claims: object, { query = "", key = first } = {}) {
    const begun = await fetch(`${own}/auth/login${query}`, { redirect: "manual" });
    const asked = new URL(begun.headers.get("location") ?? "").searchParams;
    const code = randomUUID();
    codes.set(code, await token({ nonce: asked.get("nonce"), ...claims }, key));
    const finish = (changes: object = {}, cookie = cookieOf(begun, "towline-sign-in")) => {
      const answer = new URLSearchParams({ code, state: asked.get("state") ?? "", ...changes });
      return fetch(`${own}/auth/callback?${answer}`, { redirect: "manual", headers: { cookie } });
    };
    return { asked, finish };
  }

  /** Gives the cookie of a session. */
  async function signIn(own: string, name: string, groups: string[], sub = name) {
    const { finish } = await begin(own, { sub, preferred_username: name, groups });
    return cookieOf(await finish(), "towline-session");
  }

  const oidc = { issuer: url, clientId: "towline", clientSecret: "client-secret" };
  /** A grant for the jobs that have `token({ repository: name })`. */
  const grant = (name: string, rights: object) => ({
    ...{ name, issuer: url, audience: "towline", claims: { repository: name } },
    ...rights,
  });
  return { url, state, first, token, begin, signIn, oidc, grant };
}

/** A token's time, from now. */
export const seconds = (offset: number) => Math.floor(Date.now() / 1000) + offset;

/** As a browser would send it back. Empty if the answer sets none. */
export function cookieOf({ headers }: { headers: Headers }, name: string) {
  return (
    headers
      .getSetCookie()
      .find((line) => line.startsWith(`${name}=`))
      ?.split(";")[0] ?? ""
  );
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
