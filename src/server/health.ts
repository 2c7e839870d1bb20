import { z } from "zod";
import { failures } from "./api/schemas.ts";
import type { RouteGroup } from "./context.ts";

const Well = z.object({ status: z.literal("ok") });
const well = { status: "ok" } as const;

export const healthRoutes: RouteGroup = (routes, { pipeline }) => {
  routes.get(
    "/healthz",
    {
      config: { access: "public" },
      schema: { summary: "Whether the process answers", response: { 200: Well } },
    },
    async () => well,
  );

  routes.get(
    "/readyz",
    {
      config: { access: "public" },
      schema: {
        summary: "Whether Redis answers too, and takes writes",
        response: { 200: Well, ...failures },
      },
    },
    async () => {
      await pipeline.probe();
      return well;
    },
  );
};
