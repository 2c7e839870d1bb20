import { expect, test } from "vitest";
import { Role } from "../../../src/model/role.ts";
import type { Access } from "../../../src/server/context.ts";
import { bearer, cookieOf, seconds, testIssuer } from "../../support/issuer.ts";
import { roleTokens, testServer, testToken } from "../../support/server.ts";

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
  "GET /api/v1/deploys/:id/outlook": "deployer",
  "POST /api/v1/deploys": "deployer",
  "POST /api/v1/deploys/:id/cancel": "deployer",
  "POST /api/v1/deploys/:id/retry": "deployer",
  "POST /api/v1/deploys/:id/approve": "viewer",
  "POST /api/v1/deploys/:id/reject": "viewer",
  "GET /api/v1/rollouts": "viewer",
  "GET /api/v1/rollouts/:id": "viewer",
  "GET /api/v1/rollouts/:id/offers": "deployer",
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
  "GET /api/v1/sign-in": "public",
  "POST /api/v1/login": "public",
  "GET /auth/login": "public",
  "GET /auth/callback": "public",
  "GET /": "viewer",
  "GET /apps/:app": "viewer",
  "GET /apps/:app/:target": "viewer",
  "GET /catalogue": "viewer",
  "GET /deploys": "viewer",
  "GET /deploys/:id": "viewer",
  "GET /pipeline": "viewer",
  "GET /rollouts": "viewer",
  "GET /rollouts/:id": "viewer",
  "GET /approvals": "viewer",
  "GET /freezes": "viewer",
  "GET /audit": "viewer",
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

type Headers = Record<string, string>;

/** A server, and every kind of caller at it: each way to prove who one is, with each role, and each way to fail. */
async function everyCaller() {
  const issuer = await testIssuer();
  const roles = Role.options;
  const grants = roles.flatMap((role) => [
    { group: `${role}s`, role },
    { token: `granted-${role}`, role },
    issuer.grant(`${role}-job`, { role }),
  ]);
  const granted = roles.map((role) => testToken(`granted-${role}`, { role: "viewer" }));
  const tokens = [...roleTokens, ...granted];
  const { url, call } = await testServer({ stages: [], tokens, grants, oidc: issuer.oidc });
  const ended = { cookie: await issuer.signIn(url, "gone", ["admins"]) };
  await call("DELETE /api/v1/session", { headers: ended });
  const strangers = {
    "no one": {},
    "unknown token": bearer("stranger-token"),
    "ended session": ended,
    "job without a grant": bearer(await issuer.token({ repository: "other" })),
    "expired job": bearer(await issuer.token({ repository: "admin-job", exp: seconds(-1) })),
  };
  const callers: { kind: string; role?: Role; headers: Headers }[] = Object.entries(strangers).map(
    ([kind, headers]) => ({ kind, headers }),
  );
  for (const role of roles) {
    const person = () => issuer.signIn(url, role, [`${role}s`]);
    const proofs = {
      token: bearer(`${role}-token`),
      "token with a grant": bearer(`granted-${role}-token`),
      "session of a token": {
        cookie: cookieOf(await call("POST /api/v1/session", { as: role }), "towline-session"),
      },
      "person in a browser": { cookie: await person() },
      "person at the command line": bearer((await person()).split("=")[1] ?? ""),
      job: bearer(await issuer.token({ repository: `${role}-job` })),
    };
    callers.push(...Object.entries(proofs).map(([kind, headers]) => ({ kind, role, headers })));
  }
  return { url, callers };
}

function expected(route: string, { kind, role }: { kind: string; role?: Role }) {
  const access = table[route] ?? "public";
  if (access === "webhook") return "off";
  if (access === "public") return "admitted";
  if (!role || (route === "POST /api/v1/session" && !kind.startsWith("token"))) return 401;
  return Role.options.indexOf(role) >= Role.options.indexOf(access) ? "admitted" : 403;
}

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

test("each route admits the callers that have the role in its row, and no others", async () => {
  const { url, callers } = await everyCaller();
  const outcome = async (route: string, headers: Headers) => {
    const [method = "", path = ""] = route.split(" ");
    const { status, body } = await fetch(url + path.replace(/:\w+|\*/g, "x"), {
      method,
      headers,
      redirect: "manual",
    });
    await body?.cancel();
    if (table[route] === "webhook" && status === 404) return "off";
    return status === 401 || status === 403 || status >= 500 ? status : "admitted";
  };
  // Last, since it ends the sessions.
  const signOut = "DELETE /api/v1/session";
  for (const route of [...Object.keys(table).filter((route) => route !== signOut), signOut]) {
    const outcomes = await Promise.all(callers.map(({ headers }) => outcome(route, headers)));
    const named = (values: unknown[]) =>
      callers.map(({ kind, role }, at) => `${kind} (${role}): ${values[at]}`);
    expect.soft(named(outcomes), route).toEqual(named(callers.map((caller) => expected(route, caller))));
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
