import { z } from "zod";
import { LogRequest, ObjectDetail, PodLog, Tree } from "../../model/tree.ts";
import type { RouteGroup } from "../context.ts";
import { failures } from "./schemas.ts";

const path = "/api/v1/apps/:app/:target";
const params = z.object({ app: z.string(), target: z.string() });

/** What a lane has in its cluster now. A worker reads it, so the server needs no credentials. */
export const treeRoutes: RouteGroup = (routes, { pipeline }) => {
  routes.get(
    `${path}/tree`,
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read a lane's live objects and their health, down to pods",
        params,
        response: { 200: Tree, ...failures },
      },
    },
    ({ params }) => pipeline.look(params, { at: "tree" }),
  );

  routes.get(
    `${path}/object`,
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read the masked manifest and the events of an object in a lane's tree",
        params,
        querystring: z.strictObject({
          group: z.string().default(""),
          kind: z.string(),
          namespace: z.string().default(""),
          name: z.string(),
        }),
        response: { 200: ObjectDetail, ...failures },
      },
    },
    ({ params, query }) => pipeline.look(params, { at: "object", identity: query }),
  );

  routes.get(
    `${path}/log`,
    {
      config: { access: "deployer" },
      schema: {
        summary: "Read the end of the log of a pod in a lane's tree",
        params,
        querystring: LogRequest.extend({ previous: z.stringbool().optional() }).strict(),
        response: { 200: PodLog, ...failures },
      },
    },
    ({ params, query }) => pipeline.look(params, { at: "log", ...query }),
  );
};
