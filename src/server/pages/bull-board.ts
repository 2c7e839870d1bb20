import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import { FastifyAdapter } from "@bull-board/fastify";
import type { RouteGroup } from "../context.ts";
import { offerSignIn, pageHeaders } from "./shell.ts";

/** Bull Board's buttons bypass lanes, so the routes behind them are never added. */
class ReadOnlyAdapter extends FastifyAdapter {
  override setApiRoutes(routes: Parameters<FastifyAdapter["setApiRoutes"]>[0]): FastifyAdapter {
    return super.setApiRoutes(routes.filter(({ method }) => method === "get"));
  }
}

const remoteStylesheet = /<link href="https:[^>]*>/g;

export const bullBoardRoutes: RouteGroup = async (routes, context) => {
  const serverAdapter = new ReadOnlyAdapter();
  createBullBoard({
    queues: context.pipeline.queues().map((queue) => new BullMQAdapter(queue, { readOnlyMode: true })),
    serverAdapter,
    options: { uiConfig: { boardTitle: "Towline queues", miscLinks: [{ text: "Dashboard", url: "/" }] } },
  });
  routes.addHook("onRoute", (route) => {
    route.config = { ...route.config, access: "admin" };
    route.errorHandler = offerSignIn(context);
  });
  routes.addHook("onRequest", async (_, reply) => {
    reply.headers(pageHeaders("base-uri 'self'", "style-src 'self' 'unsafe-inline'", "img-src 'self' data:"));
  });
  // Its page asks Google for fonts.
  routes.addHook("onSend", async (_, reply, payload) =>
    typeof payload === "string" && `${reply.getHeader("content-type")}`.startsWith("text/html")
      ? payload.replace(remoteStylesheet, "")
      : payload,
  );
  await routes.register(serverAdapter.registerPlugin(), { prefix: "/queues" });
};
