import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import type { OidcConfig } from "../../config/server.ts";
import { noteSignIn } from "../../pipeline/audit/note.ts";
import { noteFailedSignIns } from "../auth/failed-sign-ins.ts";
import { isAddressedToLoopback } from "../auth/loopback.ts";
import {
  type Attempt,
  attemptCookie,
  attemptLifeMs,
  beginAttempt,
  Destination,
  readAttempt,
} from "../auth/oidc/attempt.ts";
import { personOf } from "../auth/oidc/people.ts";
import type { Provider } from "../auth/oidc/provider.ts";
import { principalOfPerson } from "../auth/principal.ts";
import { type Person, Sessions, sessionCookie } from "../auth/sessions.ts";
import type { RouteGroup } from "../context.ts";
import { HttpError, reportError } from "../errors.ts";
import { sendFailedSignIn } from "./shell.ts";

const callbackPath = "/auth/callback";

/** The way to the provider and back, for the dashboard and for `towline login`. */
export const signInRoutes: RouteGroup = (routes, context) => {
  const { config, pipeline } = context;
  const sessions = new Sessions(pipeline);
  const options = {
    config: { access: "public" },
    exposeHeadRoute: false,
    errorHandler: showFailure,
  } as const;
  let loading: Promise<Provider> | undefined;

  routes.get("/auth/login", options, async (request, reply) => {
    const { provider, oidc } = await configured();
    const destination = Destination.safeParse(request.query).data;
    if (!destination) throw new HttpError(400, "This link to sign in is damaged.");
    const attempt = beginAttempt(destination);
    const own = ownUrl(request);
    const url = await provider.authorizationUrl(oidc, attempt, own + callbackPath);
    return reply.header("set-cookie", attemptCookie.header(attempt.cookie, own)).redirect(url, 303);
  });

  routes.get(callbackPath, { ...options, onError: noteFailedSignIns(context) }, async (request, reply) => {
    const attempt = attemptOf(request);
    if (!attempt) throw new HttpError(400, "This browser did not begin that sign-in, or it has ended.");
    const own = ownUrl(request);
    reply.header("set-cookie", attemptCookie.header(undefined, own));
    const person = await finish(attempt, new URL(own + request.url));
    const { destination } = attempt;
    if ("port" in destination)
      return toCommand(reply, destination, { code: await sessions.issueCode(person, destination.challenge) });
    const { secret } = await sessions.openForPerson(person);
    await noteSignIn(context, { by: person.name, from: request.ip });
    return reply
      .header("set-cookie", sessionCookie.header(secret, own))
      .redirect(own + destination.next, 303);
  });

  async function finish(attempt: Attempt, callback: URL): Promise<Person> {
    const { provider, oidc } = await configured();
    if (attempt.expiresAt <= Date.now()) throw new HttpError(400, "The sign-in took too long.");
    const claims = await provider.claims(oidc, attempt, callback);
    return pipeline.withBackend(async ({ store: { keyspace } }) => {
      const person = await personOf(claims, oidc, keyspace, requireGrant);
      const key = keyspace.key("used-state", attempt.state);
      if (await keyspace.redis.set(key, "", "PX", attemptLifeMs, "NX")) return person;
      throw new HttpError(400, "That sign-in has been used already.");
    });
  }

  function requireGrant(person: Person): void {
    const { name, groups, grants } = principalOfPerson(person, config().server);
    if (grants.length === 0)
      throw new HttpError(403, `No grant is for ${name}, whose groups are: ${groups.join(", ") || "none"}.`);
  }

  async function configured(): Promise<{ provider: Provider; oidc: OidcConfig }> {
    const { oidc } = config().server;
    if (!oidc) throw new HttpError(404, "This server has no server.oidc, so it takes only tokens.");
    loading ??= import("../auth/oidc/provider.ts").then(({ Provider }) => new Provider());
    return { provider: await loading, oidc };
  }

  /** `Host` is safe to use, since the provider sends codes only to an address that is registered with it. */
  function ownUrl({ headers }: FastifyRequest): string {
    return (
      config().server.publicUrl ?? `${isAddressedToLoopback(headers) ? "http" : "https"}://${headers.host}`
    );
  }

  function showFailure(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
    const { status, message } = reportError(error, request, context);
    const destination = attemptOf(request)?.destination;
    if (destination && "port" in destination) toCommand(reply, destination, { error: message });
    else sendFailedSignIn(reply.code(status), message);
  }
};

/** The attempt that a callback belongs to. Were any state accepted, a link could sign someone in as its author. */
function attemptOf({ headers, url }: FastifyRequest): Attempt | undefined {
  const attempt = readAttempt(attemptCookie.read(headers));
  return attempt?.state === new URL(url, "http://localhost").searchParams.get("state") ? attempt : undefined;
}

function toCommand(
  reply: FastifyReply,
  { port, state }: { port: number; state: string },
  outcome: { code: string } | { error: string },
): FastifyReply {
  return reply.redirect(
    `http://127.0.0.1:${port}/callback?${new URLSearchParams({ state, ...outcome })}`,
    303,
  );
}
