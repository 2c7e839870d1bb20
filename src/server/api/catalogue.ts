import { z } from "zod";
import { readableSecrets } from "../../config/secret.ts";
import { CatalogueView } from "../../model/catalogue.ts";
import { hasRole } from "../../model/grants.ts";
import { toCatalogueView } from "../../pipeline/views/catalogue.ts";
import { type Principal, seesApp, seesEveryLane, seesLane } from "../auth/principal.ts";
import { requireRoleSomewhere } from "../auth/rights.ts";
import type { RouteGroup } from "../context.ts";
import { failures } from "./schemas.ts";

export const catalogueRoutes: RouteGroup = (routes, { config, pipeline }) => {
  routes.get(
    "/api/v1/catalogue",
    {
      config: { access: "viewer" },
      schema: {
        summary: "List the apps that are wanted, with their origins, and the problems of their definitions",
        querystring: z.strictObject({
          apps: z.stringbool().default(true).describe("False leaves them out, and gives the problems alone."),
          definitions: z
            .stringbool()
            .optional()
            .describe("For an admin: with each app as a config would have it."),
        }),
        response: { 200: CatalogueView, ...failures },
      },
    },
    async ({ principal, query: { apps, definitions } }) => {
      if (definitions)
        requireRoleSomewhere(principal, "admin", "Definitions hold values, so reading them", "definitions");
      const contents = await pipeline.withCatalogue((catalogue) => catalogue.all());
      const view = asSeenBy(
        principal,
        toCatalogueView(contents, definitions ? readableSecrets(config().secrets) : undefined),
      );
      return apps ? view : { ...view, apps: [] };
    },
  );
};

/** A message may name any app or file. A limited token learns only that its own have a problem, and where. */
function asSeenBy(principal: Principal, view: CatalogueView): CatalogueView {
  // A definition has all of an app's targets.
  const listed = view.apps.map((app) =>
    app.targets.every((target) => hasRole(principal, "admin", { app: app.name, target }))
      ? app
      : { ...app, definition: undefined },
  );
  if (seesEveryLane(principal)) return { ...view, apps: listed };
  const isOwn = (app: string): boolean => seesApp(principal, app);
  const apps = listed.flatMap((app) => {
    const targets = app.targets.filter((target) => seesLane(principal, { app: app.name, target }));
    return targets.length > 0 ? [{ ...app, targets }] : [];
  });
  const others = new Set(
    [...view.apps.map(({ name }) => name), ...view.problems.flatMap(({ app }) => app ?? [])].filter(
      (app) => !isOwn(app),
    ),
  );
  const reworded = (text: string): string =>
    text.replace(/(?<![\w./-])[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?(?![\w/-])/g, (word) =>
      others.has(word) ? "(another app)" : word,
    );
  const files = new Set(apps.map(({ origin }) => `${origin.provider} ${origin.file}`));
  return {
    apps: apps.map((app) => ({ ...app, message: app.message && reworded(app.message) })),
    problems: view.problems
      .filter(({ app, provider, file }) =>
        app === undefined ? files.has(`${provider} ${file}`) : isOwn(app),
      )
      .map((problem) => ({ ...problem, message: reworded(problem.message) })),
  };
}
