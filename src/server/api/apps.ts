import { z } from "zod";
import { DeployRequest } from "../../api/client.ts";
import { Caller, Deploys, Lanes, Pools, Targets } from "../../api/wire.ts";
import { seesApp, seesLane, toCaller } from "../auth/principal.ts";
import type { RouteGroup } from "../context.ts";
import { failures, Idempotent } from "./schemas.ts";

const marks = { suspend: "Refuse an app's deploys until it is resumed", resume: "End an app's suspension" };

export const appRoutes: RouteGroup = (routes, { pipeline }) => {
  routes.get(
    "/api/v1/apps",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read the state of each lane",
        querystring: z.strictObject({ app: z.string().optional() }),
        response: { 200: Lanes, ...failures },
      },
    },
    async ({ client, query }) => ({ lanes: await client.lanes(query.app) }),
  );

  for (const kind of ["suspend", "resume"] as const) {
    routes.post(
      `/api/v1/apps/:app/${kind}`,
      {
        config: { access: "deployer" },
        schema: {
          summary: marks[kind],
          params: z.object({ app: z.string() }),
          headers: Idempotent,
          body: DeployRequest.pick({ target: true, reason: true }),
          response: { 202: Deploys, ...failures },
        },
      },
      async ({ client, params: { app }, body, headers }, reply) => {
        const deploys = await client.submit(
          { ...body, app, kind },
          { idempotencyKey: headers["idempotency-key"] },
        );
        return reply.code(202).send({ deploys });
      },
    );
  }

  routes.get(
    "/api/v1/targets",
    {
      config: { access: "viewer" },
      schema: {
        summary: "List the lanes of the server's catalogue",
        response: { 200: Targets, ...failures },
      },
    },
    async ({ principal }) => ({
      targets: [...(await pipeline.withCatalogue((catalogue) => catalogue.all())).apps.values()]
        .flat()
        .filter((spec) => seesLane(principal, spec))
        .map(({ app, target, cluster, namespace, dependsOn }) => ({
          ...{ app, target, cluster, namespace },
          dependsOn: dependsOn.filter((name) => seesApp(principal, name)),
        })),
    }),
  );

  routes.get(
    "/api/v1/queues",
    {
      config: { access: "viewer" },
      schema: { summary: "Read each pool's depth, age and workers", response: { 200: Pools, ...failures } },
    },
    async ({ client }) => ({ pools: await client.pools() }),
  );

  routes.get(
    "/api/v1/me",
    {
      config: { access: "viewer" },
      schema: { summary: "Read the caller's name and rights", response: { 200: Caller, ...failures } },
    },
    async ({ principal }) => toCaller(principal),
  );
};
