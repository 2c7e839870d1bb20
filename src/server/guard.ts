import type { FastifyRequest } from "fastify";
import type { TokenConfig } from "../config/config.ts";
import type { ServerContext } from "./context.ts";
import { HttpError } from "./errors.ts";
import { isAddressedToLoopback, isCrossSite } from "./loopback.ts";
import { anonymous, findPrincipal, type Principal } from "./principal.ts";
import { requireRole } from "./rights.ts";
import { ScopedClient } from "./scoped-client.ts";

/** Lets a request through to its route, or throws. It runs before the body is read. */
export function admit(request: FastifyRequest, { config, pipeline }: ServerContext): void {
  const access = request.is404 ? "public" : request.routeOptions.config.access;
  if (access === undefined) throw new HttpError(403, "This route is open to no one.");
  if (access === "webhook") return;
  const { tokens } = config().server;
  if (tokens.length === 0) requireLocal(request);
  if (access === "public") return;

  const principal = tokens.length === 0 ? anonymous : authenticate(request, tokens);
  requireRole(principal, access, "This route");
  request.principal = principal;
  request.client = new ScopedClient(pipeline.client({ kind: "api", by: principal.name }), principal, config);
}

function authenticate({ headers }: FastifyRequest, tokens: readonly TokenConfig[]): Principal {
  const given = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  if (given === undefined)
    throw new HttpError(401, 'This route needs a token: "Authorization: Bearer TOKEN".');
  const principal = findPrincipal(tokens, given);
  if (principal) return principal;
  throw new HttpError(401, "The server knows no such token.");
}

/** Without tokens, all that keeps a web page from using the server is that it cannot pass for a local program. */
function requireLocal({ method, headers }: FastifyRequest): void {
  if (!isAddressedToLoopback(headers)) {
    throw new HttpError(
      403,
      "A server without tokens answers only as localhost. Set server.tokens to use another name.",
    );
  }
  if (isCrossSite(method, headers)) throw new HttpError(403, "Requests from other sites are refused.");
}
