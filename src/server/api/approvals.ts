import { z } from "zod";
import { AnswerReason, Decision } from "../../model/approval.ts";
import { Deploy } from "../../model/deploy.ts";
import type { RouteGroup } from "../context.ts";
import { ById, failures } from "./schemas.ts";

const summaries: Record<Decision, string> = {
  approve: "Approve a deploy that waits for that",
  reject: "Reject a deploy that waits for approval, with a reason",
};

export const approvalRoutes: RouteGroup = (routes) => {
  for (const decision of Decision.options) {
    routes.post(
      `/api/v1/deploys/:id/${decision}`,
      {
        // The deploy's own rules say who may answer.
        config: { access: "viewer" },
        schema: {
          summary: summaries[decision],
          params: ById,
          body: z.strictObject({ reason: AnswerReason.optional() }).nullish(),
          response: { 200: Deploy, ...failures },
        },
      },
      ({ client, params, body }) => client.answer(params.id, decision, { reason: body?.reason }),
    );
  }
};
