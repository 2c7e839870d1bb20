import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { isOpen } from "../../config/server.ts";
import type { ServerContext } from "../context.ts";
import { answerError, refusalOf } from "../errors.ts";

/** `body` is HTML. */
const page = (head: string, body: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Towline</title>
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/main.css">
${head}
<body>${body}</body>
</html>
`;

const shell = page(
  '<script type="module" src="/assets/main.js"></script>',
  "<noscript>Towline's dashboard needs JavaScript.</noscript>",
);

/** Lets a page load only from this server, and no other page frame it. `more` are further directives. */
export function pageHeaders(...more: string[]): Record<string, string> {
  const policy = ["default-src 'self'", "object-src 'none'", "frame-ancestors 'none'", "form-action 'none'"];
  return {
    "content-security-policy": [...policy, ...more].join("; "),
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
  };
}

function sendPage(reply: FastifyReply, html: string): FastifyReply {
  return reply
    .headers(pageHeaders("base-uri 'none'", "require-trusted-types-for 'script'"))
    .type("text/html; charset=utf-8")
    .send(html);
}

/** The one document behind every page of the dashboard. It holds no data: the script asks the API. */
export function sendShell(reply: FastifyReply): FastifyReply {
  return sendPage(reply, shell);
}

export function sendFailedSignIn(reply: FastifyReply, message: string): FastifyReply {
  const text = message.replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const card = `<h1>You are not signed in</h1><p class="bad" role="alert">${text}</p><a href="/">Try again</a>`;
  return sendPage(reply, page("", `<main class="sign-in"><div class="card">${card}</div></main>`));
}

/**
 * A browser that lacks a session or a role gets the dashboard all the same, which asks it to sign in. So does one
 * whose session cannot be read while Redis is away, and the dashboard says that.
 */
export function offerSignIn(
  context: ServerContext,
): (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => void {
  return (error, request, reply) => {
    const { status } = refusalOf(error, request);
    const isKeptOut = [401, 403].includes(status) || (status === 503 && !request.principal);
    if (!isKeptOut || isOpen(context.config().server) || !request.headers.accept?.includes("text/html"))
      return answerError(error, request, reply, context);
    sendShell(reply.code(status).header("www-authenticate", "Bearer"));
  };
}
