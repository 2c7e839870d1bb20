import type { IncomingHttpHeaders } from "node:http";
import { isDeepStrictEqual } from "node:util";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { isOpen } from "../../config/server.ts";
import type { ServerContext } from "../context.ts";
import { HttpError } from "../errors.ts";
import { isAddressedToLoopback, isCrossSite } from "./loopback.ts";
import type { JobTokens } from "./oidc/job-tokens.ts";
import { anonymous, type Principal, principalOfToken } from "./principal.ts";
import { requireRole, requireRoleSomewhere, requireScope } from "./rights.ts";
import { ScopedClient } from "./scoped-client.ts";
import { isSessionSecret, Sessions, sessionCookie } from "./sessions.ts";
import { findToken } from "./tokens.ts";

const LaneParams = z.object({ app: z.string(), target: z.string() });

export class Guard {
  readonly #sessions: Sessions;
  #jobTokens: Promise<JobTokens> | undefined;

  constructor(private readonly context: ServerContext) {
    this.#sessions = new Sessions(context.pipeline);
  }

  /** Lets a request through to its route, or throws. It runs before the body is read. */
  async admit(request: FastifyRequest): Promise<void> {
    const { config, pipeline } = this.context;
    const access = request.is404 ? "public" : request.routeOptions.config.access;
    if (access === undefined) throw new HttpError(403, "This route is open to no one.");
    if (access === "webhook") return;
    if (isOpen(config().server)) requireLocal(request);
    if (access === "public") return;

    const principal = await this.#identify(request);
    // Set before the checks, so that the audit log can name whom they deny.
    request.principal = principal;
    requireRoleSomewhere(principal, access, "This route");
    const lane = LaneParams.safeParse(request.params).data;
    if (lane) {
      requireScope(principal, lane);
      requireRole(principal, access, lane, "This route");
    }
    request.client = new ScopedClient(
      pipeline.client({ kind: "api", by: principal.name }),
      principal,
      pipeline,
    );
    request.isStillAdmitted = async (): Promise<boolean> =>
      isDeepStrictEqual(await this.#identify(request).catch(() => undefined), principal);
  }

  /** Who sent a request. Throws if that is no one. */
  async #identify(request: FastifyRequest): Promise<Principal> {
    const { server } = this.context.config();
    if (isOpen(server)) return anonymous;
    const bearer = bearerOf(request.headers);
    if (bearer === undefined) {
      const secret = sessionCookie.read(request.headers);
      if (secret === undefined) refuse('This route needs a token: "Authorization: Bearer TOKEN".');
      // SameSite lets the cookie through for pages on other ports and on sibling domains.
      requireSameSite(request);
      return this.#ofSession(secret);
    }
    const token = findToken(server.tokens, bearer);
    if (token) return principalOfToken(token, server);
    if (isSessionSecret(bearer)) return this.#ofSession(bearer);
    if (server.grants.some(({ to }) => to.kind === "job"))
      this.#jobTokens ??= import("./oidc/job-tokens.ts").then(({ JobTokens }) => new JobTokens());
    return (
      (await (await this.#jobTokens)?.principal(bearer, server)) ?? refuse("The server knows no such token.")
    );
  }

  async #ofSession(secret: string): Promise<Principal> {
    const principal =
      (await this.#sessions.principal(secret)) ?? refuse("The session has ended. Sign in again.");
    return principal.grants.length > 0 ? principal : refuse(`No grant is for ${principal.name} any more.`);
  }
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
