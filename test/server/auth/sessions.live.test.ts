import { createHmac } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { startRedis } from "../../support/index.ts";
import { roleTokens, testServer } from "../../support/server.ts";

async function signedIn(as: string, config?: { redis: object }) {
  const rig = await testServer({ stages: [], tokens: roleTokens, config });
  const given = (await rig.call("POST /api/v1/session", { as })).headers.get("set-cookie") ?? "";
  const [cookie = ""] = given.split(";");
  const me = (headers: Record<string, string> = {}, call = rig.call) =>
    call("GET /api/v1/me", { headers: { cookie, ...headers } });
  return { ...rig, given, cookie, me };
}

test("a session has its token's rights, at any server of the installation, and does not hold it", async () => {
  const { given, me, cookie, call, prefix } = await signedIn("viewer");
  expect(given).toMatch(/; HttpOnly; SameSite=Strict$/);
  expect(given).not.toContain("viewer-token");
  expect((await me()).json).toMatchObject({ name: "viewer", role: "viewer" });
  expect((await me({ cookie: `theme=dark; ${cookie}; other=1` })).status).toBe(200);
  expect((await me({}, (await testServer({ stages: [], tokens: roleTokens, prefix })).call)).status).toBe(
    200,
  );
  expect((await call("POST /api/v1/deploys", { headers: { cookie }, body: { app: "a" } })).status).toBe(403);

  const secure = await call("POST /api/v1/session", { as: "viewer", headers: { origin: "https://a.test" } });
  expect(secure.headers.get("set-cookie")).toMatch(/; Secure$/);
});

test("a session ends after 12 hours or with its token, and cannot be prolonged", async () => {
  const { me, cookie, call, pipeline, config } = await signedIn("admin");
  // The first release kept no sessions, so nothing could end a cookie of its form.
  const expiry = Math.floor(Date.now() / 1000) + 3600;
  const signature = createHmac("sha256", "admin-token")
    .update(`towline session 1 ${expiry}`)
    .digest("base64url");
  const former = `towline-session=1.${expiry}.${signature}`;
  for (const forged of [
    former,
    `${cookie.slice(0, -4)}AAAA`,
    cookie.slice(0, -1),
    "towline-session=admin-token",
  ])
    expect((await me({ cookie: forged })).status, forged).toBe(401);
  for (const headers of [{ cookie }, { authorization: `Bearer ${cookie.split("=")[1]}` }] as Record<
    string,
    string
  >[])
    expect((await call("POST /api/v1/session", { headers })).status).toBe(401);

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

test("while Redis is away, tokens work, a page can say why, and a sign-out does not claim success", async () => {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const { me, call, cookie } = await signedIn("admin", { redis: { url: redis.url } });
  await redis.stop();
  expect((await me()).status).toBe(503);
  expect((await call("GET /api/v1/me", { as: "admin" })).status).toBe(200);
  expect((await call("GET /", { headers: { cookie, accept: "text/html" } })).text).toContain("main.js");
  const { status, headers } = await call("DELETE /api/v1/session", { headers: { cookie } });
  expect([status, headers.get("set-cookie")]).toEqual([503, null]);
});

test("no page may be framed, or load from another host", async () => {
  const { call } = await testServer({ stages: [] });
  for (const path of ["/", "/queues"]) {
    const { headers, text } = await call(`GET ${path}`);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'self';.* frame-ancestors 'none'/);
    expect(text).not.toMatch(/(?:src|href)="(?:https?:)?\/\//);
  }
});
