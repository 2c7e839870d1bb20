import { Caller } from "../../api/wire.ts";
import { bearerOf, requireSameSite } from "../auth/guard.ts";
import { toCaller } from "../auth/principal.ts";
import { sessionCookie } from "../auth/session.ts";
import type { RouteGroup } from "../context.ts";
import { HttpError } from "../errors.ts";
import { failures } from "./schemas.ts";

export const sessionRoutes: RouteGroup = (routes) => {
  routes.post(
    "/api/v1/session",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Sign a browser in: trade the token for a cookie",
        response: { 200: Caller, ...failures },
      },
    },
    async ({ headers, principal }, reply) => {
      const token = bearerOf(headers);
      // A session that could open another would never end.
      if (token === undefined) throw new HttpError(401, "Signing in needs a token.");
      reply.header("set-cookie", sessionCookie(token, headers));
      return toCaller(principal);
    },
  );

  routes.delete(
    "/api/v1/session",
    { config: { access: "public" }, schema: { summary: "Sign a browser out" } },
    async (request, reply) => {
      requireSameSite(request);
      return reply.code(204).header("set-cookie", sessionCookie(undefined, request.headers)).send();
    },
  );
};
