import { z } from "zod";
import { AuditPage, maxPageSize } from "../../api/wire.ts";
import { AuditFilter } from "../../model/audit.ts";
import type { RouteGroup } from "../context.ts";
import { failures } from "./schemas.ts";

const ListQuery = z.strictObject({
  ...AuditFilter.shape,
  limit: z.coerce.number().int().min(1).max(maxPageSize).default(100),
});

export const auditRoutes: RouteGroup = (routes) => {
  routes.get(
    "/api/v1/audit",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read the audit log, newest first",
        querystring: ListQuery,
        response: { 200: AuditPage, ...failures },
      },
    },
    async ({ client, query }) => {
      const found = await client.audit({ ...query, limit: query.limit + 1 });
      const events = found.slice(0, query.limit);
      return { events, next: found.length > events.length ? events.at(-1)?.id : undefined };
    },
  );
};
