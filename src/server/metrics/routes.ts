import type { RouteGroup } from "../context.ts";
import { scrape } from "./scrape.ts";

export const metricsRoutes: RouteGroup = (routes, { pipeline }) => {
  routes.get(
    "/metrics",
    { config: { access: "viewer" }, schema: { summary: "Read the metrics, in Prometheus's text format" } },
    async (_, reply) => {
      const { type, text } = await scrape(pipeline);
      return reply.type(type).send(text);
    },
  );
};
