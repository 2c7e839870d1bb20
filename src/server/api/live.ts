import { LaneSummaries, type LaneSummary, LiveEvent } from "../../model/lane-summary.ts";
import { withoutOtherApps } from "../auth/other-apps.ts";
import { type Principal, seesLane } from "../auth/principal.ts";
import type { RouteGroup } from "../context.ts";
import { LiveBoard } from "../live-board.ts";
import { requestSignal } from "../request-signal.ts";
import { failures } from "./schemas.ts";

export const liveRoutes: RouteGroup = (routes, context) => {
  const board = new LiveBoard(context);

  routes.get(
    "/api/v1/lanes",
    {
      config: { access: "viewer" },
      schema: { summary: "Read a short summary of each lane", response: { 200: LaneSummaries, ...failures } },
    },
    async ({ principal }) => ({
      lanes: asSeenBy(principal, await context.pipeline.laneSummaries()),
    }),
  );

  routes.get(
    "/api/v1/live",
    {
      config: { access: "viewer" },
      sse: "manual",
      exposeHeadRoute: false,
      schema: {
        summary: "Follow all lanes and pools, as server-sent events",
        response: { 200: { content: { "text/event-stream": { schema: LiveEvent } } }, ...failures },
      },
    },
    async (request, reply) => {
      const { principal } = request;
      for await (const event of board.watch(requestSignal(reply, context.stopping))) {
        if (!(await request.isStillAdmitted())) return;
        if (event.type === "lanes") {
          const lanes = asSeenBy(principal, event.lanes);
          if (event.whole || lanes.length > 0) await send({ ...event, lanes });
        } else await send(event);
      }

      async function send(data: LiveEvent): Promise<void> {
        if (reply.sse.isConnected) await reply.sse.send({ event: data.type, data });
      }
    },
  );
};

function asSeenBy(principal: Principal, lanes: LaneSummary[]): LaneSummary[] {
  return withoutOtherApps(
    principal,
    lanes.filter((lane) => seesLane(principal, lane)),
  );
}
