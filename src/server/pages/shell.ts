import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import type { ServerContext } from "../context.ts";
import { answerError, HttpError } from "../errors.ts";

const shell = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Towline</title>
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/main.css">
<script type="module" src="/assets/main.js"></script>
<body><noscript>Towline's dashboard needs JavaScript.</noscript></body>
</html>
`;

/** Lets a page load only from this server, and no other page frame it. `more` are further directives. */
export function pageHeaders(...more: string[]): Record<string, string> {
  const policy = ["default-src 'self'", "object-src 'none'", "frame-ancestors 'none'", "form-action 'none'"];
  return {
    "content-security-policy": [...policy, ...more].join("; "),
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
  };
}

/** The one document behind every page. It holds no data: the script asks the API. */
export function sendShell(reply: FastifyReply): FastifyReply {
  return reply
    .headers(pageHeaders("base-uri 'none'", "require-trusted-types-for 'script'"))
    .type("text/html; charset=utf-8")
    .send(shell);
}

/** A browser that lacks a session or a role gets the dashboard all the same, which asks it to sign in. */
export function offerSignIn(
  context: ServerContext,
): (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => void {
  return (error, request, reply) => {
    const refused = error instanceof HttpError && [401, 403].includes(error.status);
    const hasTokens = context.config().server.tokens.length > 0;
    if (!refused || !hasTokens || !request.headers.accept?.includes("text/html"))
      return answerError(error, request, reply, context);
    sendShell(reply.code(error.status).header("www-authenticate", "Bearer"));
  };
}
