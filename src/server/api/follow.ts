import { z } from "zod";
import { Duration } from "../../config/schema/fields.ts";
import { Deploy, DeployEvent, isFinal } from "../../model/deploy.ts";
import type { RouteGroup } from "../context.ts";
import { requestSignal } from "../request-signal.ts";
import { ById, failures } from "./schemas.ts";

const maxWaitMs = 10 * 60_000;
/** A stream is ended after this long, so that one whose reader has vanished is not kept for good. */
const streamMs = 5 * 60_000;

const Wait = Duration.refine((ms) => ms <= maxWaitMs, "must be at most 10m.");
const Cursor = z.string().regex(/^\d{1,15}(?:-\d{1,15})?$/, "must be the id of an earlier event.");

export const followRoutes: RouteGroup = (routes, { stopping }) => {
  routes.get(
    "/api/v1/deploys/:id",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read a deploy",
        params: ById,
        querystring: z.strictObject({
          wait: Wait.optional().describe("Answer once the deploy is final, or after this long, such as 30s."),
        }),
        response: { 200: Deploy, ...failures },
      },
    },
    async ({ client, params: { id }, query: { wait } }, reply) => {
      const deploy = await client.get(id);
      if (!wait || isFinal(deploy.state)) return deploy;
      for await (const _ of client.events(id, { signal: requestSignal(reply, stopping, wait) }));
      return client.get(id);
    },
  );

  routes.get(
    "/api/v1/deploys/:id/events",
    {
      config: { access: "viewer" },
      sse: "manual",
      exposeHeadRoute: false,
      schema: {
        summary: "Follow a deploy, as server-sent events that end with its final state",
        params: ById,
        querystring: z.strictObject({ after: Cursor.optional() }),
        headers: z.looseObject({ "last-event-id": Cursor.optional() }),
        response: { 200: { content: { "text/event-stream": { schema: DeployEvent } } }, ...failures },
      },
    },
    async ({ client, params: { id }, query, headers }, reply) => {
      const after = headers["last-event-id"] ?? query.after;
      for await (const event of client.events(id, {
        after,
        signal: requestSignal(reply, stopping, streamMs),
      })) {
        if (reply.sse.isConnected) await reply.sse.send({ id: event.cursor, event: event.type, data: event });
      }
    },
  );
};
