import { z } from "zod";
import { PermanentError, TransientError } from "../model/errors.ts";
import { cutShort } from "../model/secret-mask.ts";

/** A registry's whole answer, after any redirects. */
export interface RegistryReply {
  status: number;
  /** Where it came from. */
  url: URL;
  /** By lower-case name. Repeated ones are joined with commas. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

const ErrorBody = z.object({ errors: z.array(z.object({ message: z.string() })) });

/** The name under which workers share a host's limit and its pause. */
export function registryLimitName(host: string): string {
  return `registry/${host}`;
}

/** Nothing unless the bytes are JSON of that shape. The parser's own message could quote a secret. */
export function readJson<T>(bytes: Uint8Array, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** The status and the registry's own words for it: `404 (manifest unknown)`. */
export function describeReply({ status, body }: RegistryReply): string {
  const message = readJson(body, ErrorBody)?.errors[0]?.message;
  return message ? `${status} (${cutShort(message.replace(/\p{Cc}+/gu, " "), 200)})` : String(status);
}

/** The error for a reply that its caller has no use for. */
export function registryError(host: string, reply: RegistryReply): Error {
  const { status, headers } = reply;
  const message = `${host} answered ${describeReply(reply)}.`;
  if (status !== 408 && status !== 429 && (status < 500 || status === 501))
    return new PermanentError(message);
  const retryAfterMs = parseRetryAfter(headers["retry-after"], headers.date);
  const asksForPause = status === 429 || retryAfterMs !== undefined;
  return new TransientError(message, {
    pause: asksForPause ? registryLimitName(host) : undefined,
    retryAfterMs,
  });
}

/** A date is measured against the server's own clock, which may differ from ours. */
function parseRetryAfter(header = "", serverDate = ""): number | undefined {
  if (/^\d+$/.test(header)) return Number(header) * 1000;
  const ms = Date.parse(header) - (Date.parse(serverDate) || Date.now());
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}
