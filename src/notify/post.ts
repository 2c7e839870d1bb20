import { STATUS_CODES } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { EnvHttpProxyAgent, request } from "undici";
import { PermanentError, TransientError } from "../model/errors.ts";
import type { Message } from "./notice.ts";

const timeoutMs = 10_000;
const maxRetryAfterMs = 3_600_000;

/** No error repeats any of the URL or of the answer, which may echo it: the URL is a secret. */
export async function post(url: URL, { body, headers }: Message, signal: AbortSignal): Promise<void> {
  const dispatcher = new EnvHttpProxyAgent();
  const login = url.username + url.password && percentDecode(`${url.username}:${url.password}`);
  const timeout = AbortSignal.timeout(timeoutMs);
  const { statusCode, headers: answer } = await request(url.origin + url.pathname + url.search, {
    method: "POST",
    dispatcher,
    body,
    headers: {
      ...headers,
      "content-type": "application/json",
      "user-agent": "towline",
      ...(login && { authorization: `Basic ${Buffer.from(login).toString("base64")}` }),
    },
    signal: AbortSignal.any([signal, timeout]),
  })
    .then(
      (response) => {
        // Only the status counts, and dropping the connection under an unread body is an error on it.
        response.body.on("error", () => {});
        return response;
      },
      (error: NodeJS.ErrnoException) => {
        if (signal.aborted) throw new TransientError("It had not answered when this process stopped.");
        throw new TransientError(
          timeout.aborted
            ? `It did not answer in ${timeoutMs / 1000}s.`
            : `It cannot be reached: ${error.code ?? error.name}.`,
        );
      },
    )
    .finally(() => dispatcher.destroy());

  if (statusCode < 300) return;
  const message = `It answered ${statusCode} ${STATUS_CODES[statusCode] ?? ""}`.trim().concat(".");
  if (statusCode === 429)
    throw new TransientError(message, { retryAfterMs: retryAfterMs(answer["retry-after"]) });
  throw statusCode >= 500 || statusCode === 408 ? new TransientError(message) : new PermanentError(message);
}

function retryAfterMs(header: string | string[] = ""): number {
  const askedMs = Number(header) * 1000 || Date.parse(String(header)) - Date.now() || 0;
  return Math.ceil(Math.min(Math.max(askedMs, 1000), maxRetryAfterMs));
}
