import { z } from "zod";
import { Freezes } from "../../api/wire.ts";
import { FreezeRequest, FreezeStatus } from "../../model/freeze.ts";
import type { RouteGroup } from "../context.ts";
import { failures } from "./schemas.ts";

export const freezeRoutes: RouteGroup = (routes) => {
  routes.get(
    "/api/v1/freezes",
    {
      config: { access: "viewer" },
      schema: {
        summary: "List the freezes that are in force or to come",
        response: { 200: Freezes, ...failures },
      },
    },
    async ({ client }) => ({ freezes: await client.freezes() }),
  );

  routes.post(
    "/api/v1/freezes",
    {
      config: { access: "admin" },
      schema: {
        summary: "Freeze some lanes from now on",
        body: FreezeRequest,
        response: { 201: FreezeStatus, ...failures },
      },
    },
    async ({ client, body }, reply) => reply.code(201).send(await client.freeze(body)),
  );

  routes.delete(
    "/api/v1/freezes/:id",
    {
      config: { access: "admin" },
      schema: {
        summary: "End a freeze that is in no config",
        params: z.object({ id: z.string().describe("A freeze's id.") }),
        response: { 200: FreezeStatus, ...failures },
      },
    },
    ({ client, params }) => client.unfreeze(params.id),
  );
};
