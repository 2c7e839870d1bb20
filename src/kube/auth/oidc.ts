import { readFile } from "node:fs/promises";
import { OpenIDConnectAuth } from "@kubernetes/client-node/dist/oidc_auth.js";
import { request } from "undici";
import { z } from "zod";
import { messageOf, PermanentError, TransientError } from "../../model/errors.ts";
import { createDispatcher } from "../dispatcher.ts";
import { proxyFromEnvironment } from "../proxy.ts";
import type { ClusterCredential } from "./access.ts";

type Settings = Record<string, string | undefined>;

const timeLimits = { headersTimeout: 30_000, bodyTimeout: 30_000 };
/** A token is renewed this early, so that it does not expire on its way. */
const marginMs = 10_000;

const Issuer = z.object({ token_endpoint: z.url() });
const Tokens = z.object({ id_token: z.string(), refresh_token: z.string().optional() });

/** The `oidc` auth provider's token. Renewed tokens go into `settings`, never into the kubeconfig. */
export async function oidcCredential(
  settings: Settings,
  cluster: string,
  signal: AbortSignal,
): Promise<ClusterCredential> {
  if (expiryOf(settings["id-token"]) <= Date.now()) {
    const tokens = await renew(settings, signal).catch((error: unknown) => {
      const Failure = error instanceof PermanentError ? PermanentError : TransientError;
      throw new Failure(`The OIDC token for cluster ${cluster} cannot be renewed: ${messageOf(error)}`);
    });
    settings["id-token"] = tokens.id_token;
    settings["refresh-token"] = tokens.refresh_token ?? settings["refresh-token"];
  }
  return { authorization: `Bearer ${settings["id-token"]}`, expiresAt: expiryOf(settings["id-token"]) };
}

function expiryOf(token = ""): number {
  try {
    return (OpenIDConnectAuth.expirationFromToken(token) || 0) * 1000 - marginMs;
  } catch {
    return 0;
  }
}

/** client-node's own renewal sends no client secret and knows no certificate authority. */
async function renew(settings: Settings, signal: AbortSignal): Promise<z.infer<typeof Tokens>> {
  const {
    "idp-issuer-url": issuer,
    "refresh-token": token,
    "client-id": id,
    "client-secret": secret,
  } = settings;
  if (!issuer || !URL.canParse(issuer) || !token || !id) {
    throw new PermanentError(
      "the kubeconfig lacks idp-issuer-url, client-id or refresh-token. Sign in again.",
    );
  }
  const ca = await issuerAuthority(settings);

  async function ask<T>(schema: z.ZodType<T>, url: URL, form?: URLSearchParams): Promise<T> {
    const dispatcher = createDispatcher(url.origin, proxyFromEnvironment(url, process.env), { ca });
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    try {
      const posting = form && ({ method: "POST", headers, body: form.toString() } as const);
      const { statusCode, body } = await request(url, { dispatcher, signal, ...timeLimits, ...posting });
      const answer = schema.safeParse(await body.json().catch(() => undefined));
      if (answer.success) return answer.data;
      const Failure = statusCode === 429 || statusCode >= 500 ? TransientError : PermanentError;
      throw new Failure(`${url.origin} answered ${statusCode}, and gave no token. Sign in again.`);
    } finally {
      await dispatcher.destroy();
    }
  }

  const described = await ask(
    Issuer,
    new URL(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`),
  );
  const form = new URLSearchParams({ grant_type: "refresh_token", refresh_token: token, client_id: id });
  if (secret) form.set("client_secret", secret);
  return ask(Tokens, new URL(described.token_endpoint), form);
}

async function issuerAuthority(settings: Settings): Promise<string | undefined> {
  const { "idp-certificate-authority-data": data, "idp-certificate-authority": path } = settings;
  return data ? Buffer.from(data, "base64").toString() : path && readFile(path, "utf8");
}
