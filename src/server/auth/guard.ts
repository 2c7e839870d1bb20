import type { IncomingHttpHeaders } from "node:http";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { TokenConfig } from "../../config/config.ts";
import type { ServerContext } from "../context.ts";
import { HttpError } from "../errors.ts";
import { isAddressedToLoopback, isCrossSite } from "./loopback.ts";
import { anonymous, findPrincipal, type Principal } from "./principal.ts";
import { requireRole, requireRoleSomewhere, requireScope } from "./rights.ts";
import { ScopedClient } from "./scoped-client.ts";
import { findSessionPrincipal, sessionOf } from "./session.ts";

const LaneParams = z.object({ app: z.string(), target: z.string() });

/** Lets a request through to its route, or throws. It runs before the body is read. */
export function admit(request: FastifyRequest, { config, pipeline }: ServerContext): void {
  const access = request.is404 ? "public" : request.routeOptions.config.access;
  if (access === undefined) throw new HttpError(403, "This route is open to no one.");
  if (access === "webhook") return;
  const { tokens } = config().server;
  if (tokens.length === 0) requireLocal(request);
  if (access === "public") return;

  const principal = identify(request, tokens);
  requireRoleSomewhere(principal, access, "This route");
  const lane = LaneParams.safeParse(request.params).data;
  if (lane) {
    requireScope(principal, lane);
    requireRole(principal, access, lane, "This route");
  }
  request.principal = principal;
  request.client = new ScopedClient(
    pipeline.client({ kind: "api", by: principal.name }),
    principal,
    pipeline,
  );
}

/** Who sent a request, by its token or its session. Throws if that is no one. */
export function identify(request: FastifyRequest, tokens: readonly TokenConfig[]): Principal {
  if (tokens.length === 0) return anonymous;
  const given = bearerOf(request.headers);
  const session = sessionOf(request.headers);
  if (given !== undefined) return findPrincipal(tokens, given) ?? refuse("The server knows no such token.");
  if (session === undefined) refuse('This route needs a token: "Authorization: Bearer TOKEN".');
  // SameSite lets the cookie through for pages on other ports and on sibling domains.
  requireSameSite(request);
  return findSessionPrincipal(tokens, session) ?? refuse("The session has ended. Sign in again.");
}

function refuse(message: string): never {
  throw new HttpError(401, message);
}

export function bearerOf({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}

export function requireSameSite({ method, headers }: FastifyRequest): void {
  if (isCrossSite(method, headers)) throw new HttpError(403, "Requests from other sites are refused.");
}

/** Without tokens, all that keeps a web page from using the server is that it cannot pass for a local program. */
function requireLocal(request: FastifyRequest): void {
  if (!isAddressedToLoopback(request.headers)) {
    throw new HttpError(
      403,
      "A server without tokens answers only as localhost. Set server.tokens to use another name.",
    );
  }
  requireSameSite(request);
}
