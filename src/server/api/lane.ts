import { z } from "zod";
import { Offers, Outlook, RolloutOffers } from "../../api/wire.ts";
import { NotFoundError, UsageError } from "../../model/errors.ts";
import { fieldsSet } from "../../model/options.ts";
import { laneName, splitLaneName } from "../../pipeline/lanes/lane.ts";
import type { DeployHead } from "../../pipeline/lanes/record.ts";
import { membersOf } from "../../pipeline/rollouts/record.ts";
import { offersIn } from "../../pipeline/views/offers.ts";
import { obstacleToRetry, outlookOf } from "../../pipeline/views/outlook.ts";
import { requireRoleOver } from "../auth/many-lanes.ts";
import { type Principal, seesLane } from "../auth/principal.ts";
import { type KnownLane, requireRepeatOf, requireRevisionOf, requireRole } from "../auth/rights.ts";
import type { RouteGroup } from "../context.ts";
import { HttpError } from "../errors.ts";
import { ById, failures } from "./schemas.ts";

const ByLane = z.object({ app: z.string(), target: z.string() });
type ByLane = z.infer<typeof ByLane>;

export const laneRoutes: RouteGroup = (routes, { pipeline }) => {
  /** Throws unless the lane is in the catalogue or has history. */
  async function findLane({ app, target }: ByLane): Promise<KnownLane> {
    const spec = await pipeline.withCatalogue((catalogue) => catalogue.spec({ app, target }));
    if (spec) return { app, target, spec };
    const names = await pipeline.withBackend(({ records }) => records.laneNames(app));
    if (names.includes(laneName({ app, target }))) return { app, target, spec };
    throw new NotFoundError(`There is no app ${JSON.stringify(app)} at ${JSON.stringify(target)}.`);
  }

  routes.get(
    "/api/v1/apps/:app/:target/offers",
    {
      config: { access: "deployer" },
      schema: {
        summary: "Read which deploys could be undone, retried, restored or promoted now",
        params: ByLane,
        response: { 200: Offers, ...failures },
      },
    },
    async ({ principal, params }) => {
      const lane = await findLane(params);
      const own = laneName(params);
      return pipeline.withBackend(async ({ lanes, records }): Promise<Offers> => {
        const { undo, retry, restore } = offersIn(await lanes.read(own), { kind: "api", by: principal.name });
        const others = (await records.laneNames(params.app)).filter(
          (name) => name !== own && seesLane(principal, splitLaneName(name)),
        );
        const releases = others.map(async (name) => {
          const { applied } = await records.lane(name);
          return applied === undefined ? undefined : records.findWithoutObjects(applied);
        });
        return {
          undo: undo?.id,
          retry: retry && mayRetry(principal, lane, retry) ? retry.id : undefined,
          restore: restore.map(({ id }) => id),
          promote: (await Promise.all(releases)).flatMap((release) =>
            release && mayPromote(principal, lane, release) ? release.id : [],
          ),
        };
      });
    },
  );

  routes.get(
    "/api/v1/deploys/:id/outlook",
    {
      config: { access: "deployer" },
      schema: {
        summary: "Read what would hold or refuse a deploy of what a diff has shown",
        params: ById,
        response: { 200: Outlook, ...failures },
      },
    },
    async ({ client, principal, params: { id } }) => {
      requireRole(principal, "deployer", await client.get(id), "This route");
      const asker = { trigger: { kind: "api", by: principal.name }, config: pipeline.config } as const;
      return pipeline.withBackend(async (backend) =>
        outlookOf(backend, await backend.records.get(id), asker),
      );
    },
  );

  routes.get(
    "/api/v1/rollouts/:id/offers",
    {
      config: { access: "deployer" },
      schema: {
        summary: "Read whether a rollout could be cancelled or retried now",
        params: z.object({ id: z.string().describe("A rollout's id.") }),
        response: { 200: RolloutOffers, ...failures },
      },
    },
    async ({ client, principal, params: { id } }) => {
      await client.rollout(id);
      return pipeline.withBackend(async (backend): Promise<RolloutOffers> => {
        const rollout = await backend.rollouts.get(id);
        const { app, state } = rollout;
        const members = membersOf(rollout);
        const scope = { apps: [app], targets: members.map(({ target }) => target) };
        const isOwn = isAllowed(() => requireRoleOver(principal, "deployer", scope, "This"));
        if (!isOwn || (state !== "halted" && state !== "cancelled"))
          return { cancel: isOwn && state === "running", retry: false };
        const mayRepeat = members.map(async ({ target, deploy }) => {
          const record = await backend.records.findWithoutObjects(deploy);
          const spec = await backend.catalogue.spec({ app, target });
          return !record || mayRetry(principal, { app, target, spec }, record);
        });
        if ((await Promise.all(mayRepeat)).includes(false)) return { cancel: false, retry: false };
        const obstacle = await obstacleToRetry(backend, rollout);
        return { cancel: false, retry: !obstacle, obstacle };
      });
    },
  );

  routes.post(
    "/api/v1/apps/:app/:target/dismiss",
    {
      config: { access: "deployer" },
      schema: { summary: "Take a lane that has left the config off the dashboard's list", params: ByLane },
    },
    async ({ params, principal }, reply) => {
      const name = laneName(params);
      if ((await findLane(params)).spec)
        throw new UsageError(`${name} is in the config. Remove it there first.`);
      await pipeline.withBackend(({ lanes }) => lanes.dismiss(name, principal.name));
      return reply.code(204).send();
    },
  );
};

/** A retry does not repeat an override. */
function mayRetry(principal: Principal, lane: KnownLane, { id, terms }: DeployHead): boolean {
  const options = fieldsSet({ ...terms.options, override: undefined });
  return isAllowed(() => requireRepeatOf(principal, lane, { ...terms, id, options }, "id"));
}

function mayPromote(principal: Principal, lane: KnownLane, { id, terms }: DeployHead): boolean {
  return (
    terms.confinedTo === undefined &&
    isAllowed(() => requireRevisionOf(principal, lane, { ...terms, id }, "promote"))
  );
}

function isAllowed(check: () => void): boolean {
  try {
    check();
    return true;
  } catch (error) {
    if (error instanceof HttpError) return false;
    throw error;
  }
}
