import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256 } from "../../model/digest.ts";
import { NotFoundError } from "../../model/errors.ts";
import { packageDirectory } from "../../programs/directories.ts";
import type { RouteGroup } from "../context.ts";
import { offerSignIn, sendShell } from "./shell.ts";

const pages = [
  "/",
  "/apps/:app",
  "/apps/:app/:target",
  "/approvals",
  "/audit",
  "/catalogue",
  "/deploys",
  "/deploys/:id",
  "/freezes",
  "/pipeline",
  "/rollouts",
  "/rollouts/:id",
];

const assets = {
  "main.js": "text/javascript; charset=utf-8",
  "queues.js": "text/javascript; charset=utf-8",
  "main.css": "text/css; charset=utf-8",
  "icon.svg": "image/svg+xml",
};

export const dashboardRoutes: RouteGroup = (routes, context) => {
  for (const page of pages) {
    routes.get(page, { config: { access: "viewer" }, errorHandler: offerSignIn(context) }, (_, reply) =>
      sendShell(reply),
    );
  }

  // Public, because the sign-in form is made of them.
  for (const [name, type] of Object.entries(assets)) {
    routes.get(`/assets/${name}`, { config: { access: "public" } }, async ({ headers }, reply) => {
      const body = await readFile(join(packageDirectory(), "dist/src/dashboard", name)).catch(() => {
        throw new NotFoundError('The dashboard is not built. Run "npm run build".');
      });
      const etag = `"${sha256(body).slice(0, 32)}"`;
      reply.headers({ etag, "cache-control": "no-cache" });
      return headers["if-none-match"]?.includes(etag) ? reply.code(304).send() : reply.type(type).send(body);
    });
  }
};
