import { randomBytes } from "node:crypto";
import { z } from "zod";
import { sha256 } from "../../../model/digest.ts";
import { Cookie } from "../cookies.ts";

// An attempt to sign in lives in a cookie, so those who have proved nothing leave nothing on the server. Its state,
// nonce and PKCE verifier are digests of that cookie: another browser, or an edited cookie, has others.

export const attemptLifeMs = 10 * 60_000;

/** Lax, since the browser comes back from the provider's site. */
export const attemptCookie = new Cookie("towline-sign-in", attemptLifeMs, "Path=/; HttpOnly; SameSite=Lax");

const Digest = z.string().regex(/^[\da-f]{64}$/);

/** Where the browser goes at the end. Neither form can name a host. */
export const Destination = z.union([
  z.strictObject({
    next: z
      .string()
      .regex(/^\/[!-~]{0,1000}$/)
      .catch("/"),
  }),
  z.strictObject({ port: z.coerce.number().int().min(1024).max(65_535), state: Digest, challenge: Digest }),
]);
export type Destination = z.infer<typeof Destination>;

const Content = z.object({ salt: z.string(), expiresAt: z.number(), destination: Destination });

export interface Attempt extends z.infer<typeof Content> {
  cookie: string;
  state: string;
  nonce: string;
  verifier: string;
}

export function beginAttempt(destination: Destination): Attempt {
  const content = {
    salt: randomBytes(32).toString("base64url"),
    expiresAt: Date.now() + attemptLifeMs,
    destination,
  };
  return attemptOf(content, Buffer.from(JSON.stringify(content)).toString("base64url"));
}

export function readAttempt(cookie = ""): Attempt | undefined {
  try {
    return attemptOf(Content.parse(JSON.parse(Buffer.from(cookie, "base64url").toString())), cookie);
  } catch {
    return undefined;
  }
}

function attemptOf(content: z.infer<typeof Content>, cookie: string): Attempt {
  const derive = (purpose: string): string => sha256(`${purpose} ${cookie}`);
  return { ...content, cookie, state: derive("state"), nonce: derive("nonce"), verifier: derive("verifier") };
}
