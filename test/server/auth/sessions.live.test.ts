import { expect, onTestFinished, test, vi } from "vitest";
import { roleTokens, testServer } from "../../support/server.ts";

async function signedIn(as: string) {
  const rig = await testServer({ stages: [], tokens: roleTokens });
  const given = (await rig.call("POST /api/v1/session", { as })).headers.get("set-cookie") ?? "";
  const [cookie = ""] = given.split(";");
  const me = (headers: Record<string, string> = {}, call = rig.call) =>
    call("GET /api/v1/me", { headers: { cookie, ...headers } });
  return { ...rig, given, cookie, me };
}

test("a session has its token's rights, at any server that knows the token, and does not hold it", async () => {
  const { given, me, cookie, call } = await signedIn("viewer");
  expect(given).toMatch(/; HttpOnly; SameSite=Strict$/);
  expect(given).not.toContain("viewer-token");
  expect((await me()).json).toMatchObject({ name: "viewer", role: "viewer" });
  expect((await me({ cookie: `theme=dark; ${cookie}; other=1` })).status).toBe(200);
  expect((await me({}, (await testServer({ stages: [], tokens: roleTokens })).call)).status).toBe(200);
  expect((await call("POST /api/v1/deploys", { headers: { cookie }, body: { app: "a" } })).status).toBe(403);

  const secure = await call("POST /api/v1/session", { as: "viewer", headers: { origin: "https://a.test" } });
  expect(secure.headers.get("set-cookie")).toMatch(/; Secure$/);
});

test("a session ends after 12 hours or with its token, and cannot be prolonged", async () => {
  const { me, cookie, call, pipeline, config } = await signedIn("admin");
  const prolonged = cookie.replace(/\.(\d+)\./, (_, expiry) => `.${Number(expiry) + 1}.`);
  for (const forged of [prolonged, cookie.slice(0, -1), "towline-session=admin-token"])
    expect((await me({ cookie: forged })).status, forged).toBe(401);
  expect((await call("POST /api/v1/session", { headers: { cookie } })).status).toBe(401);

  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 12 * 3_600_000);
  onTestFinished(() => clock.mockRestore());
  expect((await me()).status).toBe(401);
  clock.mockRestore();
  expect((await me()).status).toBe(200);

  const tokens = config.server.tokens.filter(({ name }) => name !== "admin");
  pipeline.reconfigure({ ...config, server: { ...config.server, tokens } });
  expect((await me()).status).toBe(401);
});

test("a session is of no use to another site, which cannot end it either", async () => {
  const { me, call, url } = await signedIn("admin");
  const foreign: Record<string, string>[] = [
    { origin: "https://pages.example.test" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ];
  for (const headers of foreign) {
    expect((await me(headers)).status).toBe(403);
    expect((await call("DELETE /api/v1/session", { headers })).status).toBe(403);
  }
  expect((await me({ origin: url })).status).toBe(200);
  expect((await call("DELETE /api/v1/session")).headers.get("set-cookie")).toContain("=; Max-Age=0;");
});

test("no page may be framed, or load from another host", async () => {
  const { call } = await testServer({ stages: [] });
  for (const path of ["/", "/queues"]) {
    const { headers, text } = await call(`GET ${path}`);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'self';.* frame-ancestors 'none'/);
    expect(text).not.toMatch(/(?:src|href)="(?:https?:)?\/\//);
  }
});
