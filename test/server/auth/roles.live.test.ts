import { expect, test } from "vitest";
import type { Access } from "../../../src/server/context.ts";
import { roleTokens, testServer } from "../../support/server.ts";

/** Every route, and the least that gets past its guard. A `webhook` takes no token of the API, and is off without a secret. */
const table: Record<string, Access> = {
  "GET /healthz": "public",
  "GET /readyz": "public",
  "GET /openapi.json": "viewer",
  "GET /api/v1/me": "viewer",
  "GET /api/v1/apps": "viewer",
  "GET /api/v1/catalogue": "viewer",
  "GET /api/v1/targets": "viewer",
  "GET /api/v1/queues": "viewer",
  "GET /api/v1/statistics": "viewer",
  "GET /metrics": "viewer",
  "GET /api/v1/deploys": "viewer",
  "GET /api/v1/deploys/:id": "viewer",
  "GET /api/v1/deploys/:id/events": "viewer",
  "GET /api/v1/deploys/:id/logs": "viewer",
  "GET /api/v1/deploys/:id/diff": "viewer",
  "GET /api/v1/deploys/:id/dependencies": "viewer",
  "GET /api/v1/deploys/:id/objects": "admin",
  "POST /api/v1/deploys": "deployer",
  "POST /api/v1/deploys/:id/cancel": "deployer",
  "POST /api/v1/deploys/:id/retry": "deployer",
  "POST /api/v1/deploys/:id/approve": "viewer",
  "POST /api/v1/deploys/:id/reject": "viewer",
  "GET /api/v1/rollouts": "viewer",
  "GET /api/v1/rollouts/:id": "viewer",
  "POST /api/v1/rollouts/:id/cancel": "deployer",
  "POST /api/v1/rollouts/:id/retry": "deployer",
  "GET /api/v1/audit": "viewer",
  "GET /api/v1/freezes": "viewer",
  "POST /api/v1/freezes": "admin",
  "DELETE /api/v1/freezes/:id": "admin",
  "POST /api/v1/apps/:app/suspend": "deployer",
  "POST /api/v1/apps/:app/resume": "deployer",
  "GET /api/v1/apps/:app/:target/tree": "viewer",
  "GET /api/v1/apps/:app/:target/object": "viewer",
  "GET /api/v1/apps/:app/:target/log": "deployer",
  "GET /api/v1/apps/:app/:target/offers": "deployer",
  "POST /api/v1/apps/:app/:target/dismiss": "deployer",
  "POST /api/v1/uploads": "admin",
  "GET /api/v1/lanes": "viewer",
  "GET /api/v1/live": "viewer",
  "POST /api/v1/session": "viewer",
  "DELETE /api/v1/session": "public",
  "GET /": "viewer",
  "GET /apps/:app": "viewer",
  "GET /apps/:app/:target": "viewer",
  "GET /catalogue": "viewer",
  "GET /deploys": "viewer",
  "GET /deploys/:id": "viewer",
  "GET /pipeline": "viewer",
  "GET /assets/main.js": "public",
  "GET /assets/queues.js": "public",
  "GET /assets/main.css": "public",
  "GET /assets/icon.svg": "public",
  "GET /queues": "admin",
  "POST /webhooks/github": "webhook",
  "POST /webhooks/gitlab": "webhook",
  "POST /webhooks/gitea": "webhook",
  "POST /webhooks/bitbucket": "webhook",
  "POST /webhooks/registry": "webhook",
  "POST /webhooks/harbor": "webhook",
  "POST /webhooks/dockerhub": "webhook",
  "POST /webhooks/azuredevops": "webhook",
  "POST /webhooks/acr": "webhook",
  "POST /webhooks/quay": "webhook",
};

const callers = [undefined, "stranger", "viewer", "deployer", "admin"];
const admitted = "admitted";
const expected: Record<Access, (number | string)[]> = {
  public: [admitted, admitted, admitted, admitted, admitted],
  viewer: [401, 401, admitted, admitted, admitted],
  deployer: [401, 401, 403, admitted, admitted],
  admin: [401, 401, 403, 403, admitted],
  webhook: ["off", "off", "off", "off", "off"],
};

test("every route has a row in the table", async () => {
  const { server } = await testServer({ stages: [] });
  // The routes under /queues/ are Bull Board's own, and have the next test.
  const routes = server.routes.filter((route) => !/^HEAD |^GET \/queues\//.test(route));
  expect([...new Set(routes)].sort()).toEqual(Object.keys(table).sort());
});

test("all of Bull Board is for admins only", async () => {
  const { server, call } = await testServer({ stages: [], tokens: roleTokens });
  const routes = server.routes.filter((route) => route.startsWith("GET /queues/"));
  expect(routes).toContain("GET /queues/api/queues");
  for (const route of routes.map((route) => route.replace(/:\w+|\*/g, "x"))) {
    expect.soft((await call(route)).status, route).toBe(401);
    expect.soft((await call(route, { as: "deployer" })).status, route).toBe(403);
  }
});

test("each route admits the roles in its row, and no others", async () => {
  const { url } = await testServer({ stages: [], tokens: roleTokens });
  const outcome = async (method: string, path: string, access: Access, as: string | undefined) => {
    const headers: Record<string, string> = as ? { authorization: `Bearer ${as}-token` } : {};
    const { status, body } = await fetch(url + path.replace(/:\w+|\*/g, "x"), {
      method,
      headers,
      redirect: "manual",
    });
    await body?.cancel();
    if (access === "webhook" && status === 404) return "off";
    return status === 401 || status === 403 || status >= 500 ? status : admitted;
  };
  for (const [route, access] of Object.entries(table)) {
    const [method = "", path = ""] = route.split(" ");
    const outcomes = await Promise.all(callers.map((as) => outcome(method, path, access, as)));
    expect.soft(outcomes, route).toEqual(expected[access]);
  }
});

test("HEAD is guarded as GET is, and an event stream has none", async () => {
  const { call } = await testServer({ stages: [], tokens: roleTokens });
  const streams = ["GET /api/v1/deploys/:id/events", "GET /api/v1/live"];
  for (const [route, access] of Object.entries(table)) {
    if (!route.startsWith("GET ") || access === "public") continue;
    const { status } = await call(route.replace("GET", "HEAD").replace(/:\w+/g, "x"));
    expect.soft(status, route).toBe(streams.includes(route) ? 404 : 401);
  }
});

test("a route that declares no access is refused even to an admin", async () => {
  const { call } = await testServer({
    stages: [],
    tokens: roleTokens,
    groups: [(routes) => void routes.get("/forgotten", async () => "secret")],
  });
  expect((await call("GET /forgotten", { as: "admin" })).status).toBe(403);
});

test("the OpenAPI document describes each API route with its role, and its references resolve", async () => {
  const { json, text } = await (await testServer({ stages: [] })).call("GET /openapi.json");
  for (const [route, access] of Object.entries(table).filter(([route]) => route.includes(" /api/v1/"))) {
    const [method = "", path = ""] = route.replace(/:(\w+)/g, "{$1}").split(" ");
    if (access !== "public")
      expect(json.paths[path]?.[method.toLowerCase()]?.description, route).toContain(access);
  }
  const references = [...text.matchAll(/"\$ref":"#\/components\/schemas\/(.*?)"/g)].map(([, name]) => name);
  expect(Object.keys(json.components.schemas)).toEqual(expect.arrayContaining(references));
  expect(json.paths["/api/v1/deploys"].post.requestBody.content["application/json"].schema.required).toEqual([
    "app",
  ]);
});
