import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { TokenConfig } from "../../config/config.ts";
import { findPrincipal, type Principal } from "./principal.ts";

// A session is its expiry, signed with the token that opened it. So every server that knows the token knows
// the session, none stores it, and removing or changing the token ends it.

const cookieName = "towline-session";
const lifeSeconds = 12 * 60 * 60;

function sign(token: string, expiry: number): string {
  const signature = createHmac("sha256", token).update(`towline session 1 ${expiry}`).digest("base64url");
  return `1.${expiry}.${signature}`;
}

/** The `Set-Cookie` header that opens a session for `token`, or without one, ends it. */
export function sessionCookie(token: string | undefined, { origin }: IncomingHttpHeaders): string {
  const value = token === undefined ? "" : sign(token, Math.floor(Date.now() / 1000) + lifeSeconds);
  // TLS ends at a proxy, so only the browser knows that it was used.
  const secure = origin?.startsWith("https:") ? "; Secure" : "";
  return `${cookieName}=${value}; Max-Age=${value ? lifeSeconds : 0}; Path=/; HttpOnly; SameSite=Strict${secure}`;
}

export function sessionOf({ cookie = "" }: IncomingHttpHeaders): string | undefined {
  return new RegExp(`(?:^|; *)${cookieName}=([^;]+)`).exec(cookie)?.[1];
}

export function findSessionPrincipal(tokens: readonly TokenConfig[], session: string): Principal | undefined {
  const expiry = Number(session.split(".")[1]);
  return expiry * 1000 > Date.now()
    ? findPrincipal(tokens, session, (token) => sign(token, expiry))
    : undefined;
}
