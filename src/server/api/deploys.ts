import { z } from "zod";
import { DeployRequest } from "../../api/client.ts";
import {
  Dependencies,
  DeployPage,
  Deploys,
  DiffsAndOmissions,
  Logs,
  maxPageSize,
  maxUploadBytes,
  Objects,
} from "../../api/wire.ts";
import { LabelKey, LabelValue } from "../../config/schema/names.ts";
import { checkRef } from "../../formats/git-url.ts";
import { Deploy, DeployState, type ObjectDiff, type ObjectOutcome } from "../../model/deploy.ts";
import { messageOf } from "../../model/errors.ts";
import type { RouteGroup } from "../context.ts";
import { ById, failures, Idempotent } from "./schemas.ts";

const Ref = z.string().superRefine((ref, context) => {
  try {
    checkRef(ref);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

/** With the checks that the command line makes of its flags. */
const Request = DeployRequest.extend({
  ref: Ref.optional(),
  labels: z.record(LabelKey, LabelValue).optional(),
});

const ListQuery = z.strictObject({
  app: z.string().optional(),
  target: z.string().optional(),
  state: DeployState.optional(),
  q: z
    .string()
    .max(500)
    .optional()
    .describe("Words in its id, app, target, revision, subject, ref, requester or images."),
  limit: z.coerce.number().int().min(1).max(maxPageSize).default(50),
  before: z.string().optional().describe("The `next` of the page before."),
});

export const deployRoutes: RouteGroup = (routes) => {
  const accepted = { headers: Idempotent, response: { 202: Deploys, ...failures } };

  routes.post(
    "/api/v1/deploys",
    {
      config: { access: "deployer" },
      schema: { summary: "Request a deploy", body: Request.omit({ directories: true }), ...accepted },
    },
    async ({ client, body, headers }, reply) =>
      reply
        .code(202)
        .send({ deploys: await client.submit(body, { idempotencyKey: headers["idempotency-key"] }) }),
  );

  // A route of its own, so that only an admin can have the server read a large body.
  routes.post(
    "/api/v1/uploads",
    {
      config: { access: "admin" },
      bodyLimit: maxUploadBytes,
      schema: {
        summary: "Request a deploy of directories whose files are in the body",
        body: Request,
        ...accepted,
      },
    },
    async ({ client, body, headers }, reply) =>
      reply
        .code(202)
        .send({ deploys: await client.submit(body, { idempotencyKey: headers["idempotency-key"] }) }),
  );

  routes.get(
    "/api/v1/deploys",
    {
      config: { access: "viewer" },
      schema: {
        summary: "List deploys, newest first",
        querystring: ListQuery,
        response: { 200: DeployPage, ...failures },
      },
    },
    async ({ client, query }) => {
      const found = await client.list({ ...query, limit: query.limit + 1 });
      const deploys = found.slice(0, query.limit);
      return { deploys, next: found.length > deploys.length ? deploys.at(-1)?.id : undefined };
    },
  );

  routes.get(
    "/api/v1/deploys/:id/logs",
    {
      config: { access: "viewer" },
      schema: { summary: "Read a deploy's log", params: ById, response: { 200: Logs, ...failures } },
    },
    async ({ client, params }) => ({ logs: await client.logs(params.id) }),
  );

  routes.get(
    "/api/v1/deploys/:id/diff",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read a deploy's changes, with secrets masked",
        params: ById,
        response: { 200: DiffsAndOmissions, ...failures },
      },
    },
    async ({ client, params }) => {
      // In this order, since a running deploy adds to both.
      const { objects, planned } = await client.get(params.id);
      const diffs = await client.diff(params.id);
      return { diffs, omitted: changesWithout(diffs, planned?.objects ?? objects) };
    },
  );

  routes.get(
    "/api/v1/deploys/:id/objects",
    {
      config: { access: "admin" },
      schema: {
        summary: "Read a deploy's final objects, Secrets included",
        params: ById,
        response: { 200: Objects, ...failures },
      },
    },
    async ({ client, params }) => ({ objects: await client.objects(params.id) }),
  );

  routes.get(
    "/api/v1/deploys/:id/dependencies",
    {
      config: { access: "viewer" },
      schema: {
        summary: "Read the result of a deps deploy",
        params: ById,
        response: { 200: Dependencies, ...failures },
      },
    },
    async ({ client, params }) => ({ files: await client.dependencies(params.id) }),
  );

  routes.post(
    "/api/v1/deploys/:id/cancel",
    {
      config: { access: "deployer" },
      schema: { summary: "Stop an unfinished deploy", params: ById, response: { 200: Deploy, ...failures } },
    },
    ({ client, params }) => client.cancel(params.id),
  );

  routes.post(
    "/api/v1/deploys/:id/retry",
    {
      config: { access: "deployer" },
      schema: {
        summary: "Run a lane's newest deploy again",
        params: ById,
        response: { 202: Deploys, ...failures },
      },
    },
    async ({ client, params }, reply) => reply.code(202).send({ deploys: [await client.retry(params.id)] }),
  );
};

function changesWithout(diffs: readonly ObjectDiff[], objects: readonly ObjectOutcome[]): ObjectOutcome[] {
  const key = ({ apiVersion, kind, namespace, name }: ObjectDiff | ObjectOutcome): string =>
    [apiVersion, kind, namespace, name].join(" ");
  const shown = new Set(diffs.map(key));
  return objects.filter((one) => one.action !== "unchanged" && one.action !== "kept" && !shown.has(key(one)));
}
