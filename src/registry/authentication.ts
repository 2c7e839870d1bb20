import { z } from "zod";
import { PermanentError } from "../model/errors.ts";
import { type RegistryCredential, refreshTokenUser } from "./credentials.ts";
import { type RegistryReply, readJson, registryError } from "./reply.ts";
import type { Message } from "./transport.ts";

/** What a registry accepts as its `Authorization` header, and for how long. */
export interface Grant {
  scheme: "Basic" | "Bearer";
  secret: string;
  lifeMs: number;
}

/** The repository and the credential to authenticate for, and how to reach the token service. */
export interface AuthRequest {
  host: string;
  path: string;
  credential: RegistryCredential | undefined;
  send(url: URL, message: Message): Promise<RegistryReply>;
  /** The error for a refusal. */
  denied(reply: RegistryReply): AccessDenied;
}

const TokenReply = z.object({
  token: z.string().nullish(),
  access_token: z.string().nullish(),
  /** Sixty seconds is the protocol's default. */
  expires_in: z.number().positive().catch(60),
});

/** The parameters of each challenge in a `WWW-Authenticate` header, by its lower-case scheme. */
export function parseChallenges(header: string): Map<string, Map<string, string>> {
  const challenges = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, word = "", quoted, bare] of header.matchAll(
    /([\w-]+)(?: ?= ?(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?/g,
  )) {
    const value = quoted?.replace(/\\(.)/g, "$1") ?? bare;
    if (value === undefined) {
      parameters = new Map();
      challenges.set(word.toLowerCase(), parameters);
    } else {
      parameters.set(word.toLowerCase(), value);
    }
  }
  return challenges;
}

/** A registry or its token service has refused a credential, or the lack of one. Another may do. */
export class AccessDenied extends PermanentError {}

/** Answers the challenge of a 401. */
export async function authenticate(unauthorized: RegistryReply, auth: AuthRequest): Promise<Grant> {
  const challenges = parseChallenges(unauthorized.headers["www-authenticate"] ?? "");
  const bearer = challenges.get("bearer");
  if (bearer) return fetchToken(bearer, auth);
  if (!challenges.has("basic") || !auth.credential) throw auth.denied(unauthorized);
  return { scheme: "Basic", secret: basic(auth.credential), lifeMs: 3_600_000 };
}

async function fetchToken(challenge: ReadonlyMap<string, string>, auth: AuthRequest): Promise<Grant> {
  const { host, path, credential, send } = auth;
  const realm = challenge.get("realm") ?? "";
  if (!URL.canParse(realm))
    throw new PermanentError(`${host} asks for a token, but names no place to get one.`);
  const url = new URL(realm);
  const service = challenge.get("service");
  const scope = challenge.get("scope") || `repository:${path}:pull`;
  const message: Message = { maxBytes: 2 ** 20, isForToken: true };
  if (credential?.username === refreshTokenUser) {
    const form = {
      grant_type: "refresh_token",
      refresh_token: credential.secret,
      client_id: "towline",
      scope,
    };
    message.method = "POST";
    message.headers = { "content-type": "application/x-www-form-urlencoded" };
    message.body = new URLSearchParams({ ...form, ...(service && { service }) }).toString();
  } else {
    if (service) url.searchParams.set("service", service);
    for (const one of scope.split(" ")) url.searchParams.append("scope", one);
    message.authorization = (origin) =>
      credential && origin === url.origin ? `Basic ${basic(credential)}` : undefined;
  }

  const reply = await send(url, message);
  if ([400, 401, 403].includes(reply.status)) throw auth.denied(reply);
  if (reply.status !== 200) throw registryError(host, reply);
  const issued = readJson(reply.body, TokenReply);
  const secret = issued?.token || issued?.access_token;
  if (!issued || !secret) throw new PermanentError(`the token service of ${host} gave no token.`);
  return { scheme: "Bearer", secret, lifeMs: Math.ceil(issued.expires_in * 900) };
}

export function basic({ username, secret }: RegistryCredential): string {
  return Buffer.from(`${username}:${secret}`).toString("base64");
}
