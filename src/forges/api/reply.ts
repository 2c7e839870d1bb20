import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { PermanentError, TransientError } from "../../model/errors.ts";
import { cutShort, type SecretMask } from "../../model/secret-mask.ts";
import { type RegistryReply, readJson } from "../../registry/reply.ts";

export type Reply = RegistryReply;

/** An answer that the same call would get again, such as 404. `said` is the forge's own message. */
export class ForgeRefusal extends PermanentError {
  override name = "ForgeRefusal";

  constructor(
    message: string,
    readonly status: number,
    readonly said: string,
  ) {
    super(message);
  }
}

/** For `catch`, where a refusal with this status is an answer. */
export function unlessStatus(status: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ForgeRefusal && error.status === status) return undefined;
    throw error;
  };
}

const ErrorBody = z.object({ message: z.string() });

/** GitHub asks for a minute where it names no time. */
const defaultPauseMs = 60_000;
const maxPauseMs = 3_600_000;

/** How long the forge wants no more calls, if it says so. Even a success may say that the allowance is spent. */
export function pauseAskedBy(reply: Reply): number | undefined {
  const { status, headers } = reply;
  const { "retry-after": after = "", date = "" } = headers;
  const limit = (name: string): string | undefined =>
    headers[`x-ratelimit-${name}`] ?? headers[`ratelimit-${name}`];
  const bounded = (ms: number): number =>
    Math.min(Math.max(Number.isNaN(ms) ? defaultPauseMs : ms, 1000), maxPauseMs);
  // Its clock may differ from ours.
  const now = Date.parse(date) || Date.now();

  if (after && status >= 400)
    return bounded(/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - now);
  if (limit("remaining") === "0") return bounded(Number(limit("reset")) * 1000 - now);
  const isLimited = status === 429 || (status === 403 && /rate limit/i.test(wordsOf(reply)));
  return isLimited ? defaultPauseMs : undefined;
}

/** The error for a reply that is no success. `call` is its method and address. */
export function errorOf(call: string, reply: Reply, mask: SecretMask, prefix: string): Error {
  const { status } = reply;
  const said = cutShort(mask.hide(wordsOf(reply)).replace(/\p{Cc}+/gu, " "), 200);
  const message = `${call} was answered with ${status} (${said || STATUS_CODES[status]}).`;
  const retryAfterMs = pauseAskedBy(reply);
  // GitLab answers 409 while it sets another status of the same commit.
  if (retryAfterMs || status >= 500 || status === 408 || status === 409)
    return new TransientError(message, { retryAfterMs });
  const advice = [401, 403, 404].includes(status)
    ? ` Check the credentials of "${prefix}" under "repositories".`
    : "";
  return new ForgeRefusal(message + advice, status, said);
}

function wordsOf({ body }: Reply): string {
  return readJson(body, ErrorBody)?.message ?? "";
}

/** The number of the next page. The rest of the link is not used, so that it cannot lead anywhere else. */
export function nextPage({ headers: { link = "", "x-next-page": named }, url }: Reply): number | undefined {
  const next = /<([^<>]*)>\s*;\s*rel="?next\b/.exec(link)?.[1];
  if (next !== undefined) return Number(URL.parse(next, url.href)?.searchParams.get("page") ?? Number.NaN);
  return named ? Number(named) : undefined;
}
