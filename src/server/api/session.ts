import { z } from "zod";
import { Login, SignInWays } from "../../api/sign-in.ts";
import { Caller } from "../../api/wire.ts";
import { note, noteSignIn } from "../../pipeline/audit/note.ts";
import { noteFailedSignIns } from "../auth/failed-sign-ins.ts";
import { bearerOf, requireSameSite } from "../auth/guard.ts";
import { anonymous, principalOfPerson, toCaller } from "../auth/principal.ts";
import { Sessions, sessionCookie } from "../auth/sessions.ts";
import { findToken } from "../auth/tokens.ts";
import type { RouteGroup } from "../context.ts";
import { HttpError } from "../errors.ts";
import { failures } from "./schemas.ts";

export const sessionRoutes: RouteGroup = (routes, context) => {
  const { config, pipeline } = context;
  const onError = noteFailedSignIns(context);
  const sessions = new Sessions(pipeline);

  routes.get(
    "/api/v1/sign-in",
    {
      config: { access: "public" },
      schema: { summary: "Read the ways to sign in", response: { 200: SignInWays, ...failures } },
    },
    async () => {
      const { tokens, oidc, publicUrl = "" } = config().server;
      const provider = oidc && { name: new URL(oidc.issuer).host, url: `${publicUrl}/auth/login` };
      return { tokens: tokens.length > 0, provider };
    },
  );

  routes.post(
    "/api/v1/session",
    {
      config: { access: "viewer" },
      onError,
      schema: {
        summary: "Sign a browser in: trade the token for a cookie",
        response: { 200: Caller, ...failures },
      },
    },
    async ({ headers, principal, ip }, reply) => {
      const token = bearerOf(headers);
      // A session that could open another would never end, and a job's would outlast its identity token.
      if (token === undefined || !(principal === anonymous || findToken(config().server.tokens, token)))
        throw new HttpError(401, "Signing in needs one of server.tokens.");
      await sessions.end(sessionCookie.read(headers) ?? "");
      const { secret } = await sessions.openForToken(token);
      reply.header("set-cookie", sessionCookie.header(secret, headers.origin));
      await noteSignIn(context, { by: principal.name, from: ip });
      return toCaller(principal);
    },
  );

  routes.post(
    "/api/v1/login",
    {
      config: { access: "public" },
      onError,
      schema: {
        summary: "Sign the command line in: trade the code from the browser for a session",
        body: z.strictObject({ code: z.string().max(200), verifier: z.string().max(200) }),
        response: { 200: Login, ...failures },
      },
    },
    async ({ body, ip }) => {
      const person = await sessions.redeemCode(body.code, body.verifier);
      if (!person) throw new HttpError(401, "The code is wrong, used or expired. Sign in again.");
      const { secret, expiresAt } = await sessions.openForPerson(person);
      await noteSignIn(context, { by: person.name, from: ip });
      const caller = toCaller(principalOfPerson(person, config().server));
      return { token: secret, expiresAt: expiresAt.toISOString(), caller };
    },
  );

  routes.delete(
    "/api/v1/session",
    {
      config: { access: "public" },
      schema: { summary: "End the session of the cookie, or of the token from a login" },
    },
    async (request, reply) => {
      requireSameSite(request);
      const { headers, ip } = request;
      for (const secret of [bearerOf(headers), sessionCookie.read(headers)]) {
        const ended = await sessions.end(secret ?? "");
        if (ended)
          await note(context, { by: ended.name, action: "sign-out", outcome: "succeeded", from: ip });
      }
      return reply.code(204).header("set-cookie", sessionCookie.header(undefined, headers.origin)).send();
    },
  );
};
