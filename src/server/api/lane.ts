import { z } from "zod";
import { Offers } from "../../api/wire.ts";
import { NotFoundError, UsageError } from "../../model/errors.ts";
import { fieldsSet } from "../../model/options.ts";
import { laneName, splitLaneName } from "../../pipeline/lanes/lane.ts";
import type { DeployHead } from "../../pipeline/lanes/record.ts";
import { offersIn } from "../../pipeline/views/offers.ts";
import { type Principal, seesLane } from "../auth/principal.ts";
import { type KnownLane, requireRepeatOf, requireRevisionOf } from "../auth/rights.ts";
import type { RouteGroup } from "../context.ts";
import { HttpError } from "../errors.ts";
import { failures } from "./schemas.ts";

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

function mayRetry(principal: Principal, lane: KnownLane, { id, terms }: DeployHead): boolean {
  return isAllowed(() =>
    requireRepeatOf(principal, lane, { ...terms, id, options: fieldsSet(terms.options) }, "id"),
  );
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
