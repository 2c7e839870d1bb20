import { expect, test } from "vitest";
import { sha256 } from "../../../src/model/digest.ts";
import { Sealer } from "../../../src/store/sealer.ts";
import { gitRepository, uniqueName } from "../../support/index.ts";
import { bearer, cookieOf, seconds, signingKey, testIssuer } from "../../support/issuer.ts";
import { testServer, testToken } from "../../support/server.ts";
import { manifest, shopServer } from "../rig.ts";

const alice = { sub: "1", preferred_username: "alice", groups: ["shop"] };

async function withPeople(oidc: object = {}, config: object = {}) {
  const issuer = await testIssuer();
  const setup = {
    config: { ...config },
    oidc: { ...issuer.oidc, ...oidc },
    tokens: [testToken("release", { role: "admin" })],
    grants: [
      { group: "shop", role: "viewer" },
      { user: "alice", role: "deployer", apps: ["shop"] },
      issuer.grant("shop-ci", { role: "viewer" }),
    ],
  };
  const rig = await shopServer(setup);
  const me = (cookie: string, call = rig.call) => call("GET /api/v1/me", { headers: { cookie } });
  const attempt = async (claims: object, options?: Parameters<typeof issuer.begin>[2]) =>
    (await issuer.begin(rig.url, claims, options)).finish();
  const who = async (claims: object) => (await me(cookieOf(await attempt(claims), "towline-session"))).json;
  return { ...rig, issuer, setup, me, attempt, who };
}

test("no name or group from the provider passes for a token, a job, a group or another person", async () => {
  const { who } = await withPeople();
  expect(await who(alice)).toMatchObject({ name: "user:alice", role: "deployer", apps: ["shop"] });
  expect((await who({ ...alice, preferred_username: "second-alice" })).name).toBe("user:alice");
  for (const [sub, name] of Object.entries({ 2: "alice", 3: "Alice", 4: "\u0430lice", 5: "alice " })) {
    const other = await who({ ...alice, sub, preferred_username: name });
    expect([other.name, other.role]).toEqual([expect.stringMatching(/^user:\w*#[\da-f]{16}$/), "viewer"]);
  }
  const groups = ["shop", "release", "shop-ci", "user:alice", "leads", 7];
  expect(await who({ sub: "6", preferred_username: "release", groups })).toMatchObject({
    name: "user:release",
    groups: ["shop", "leads"],
    role: "viewer",
  });
  const byEmail = { email: "bob@example.test", groups: "shop" };
  expect((await who({ ...byEmail, sub: "7" })).name).toBe("user:7");
  expect((await who({ ...byEmail, sub: "8", email_verified: true })).name).toBe("user:bob@example.test");
});

test("the claims that the config names may come from the userinfo endpoint", async () => {
  const { issuer, who, attempt } = await withPeople({ nameClaim: "email", groupsClaim: "roles" });
  issuer.state.metadata = { userinfo_endpoint: `${issuer.url}/userinfo` };
  issuer.state.userinfo = { sub: "1", email: "a@example.test", email_verified: true, roles: ["shop"] };
  expect(await who({ sub: "1" })).toMatchObject({ name: "user:a@example.test", groups: ["shop"] });
  expect((await attempt({ sub: "2" })).status).toBe(401);
  const unverified = await attempt({ sub: "3", email: "b@example.test", roles: ["shop"] });
  expect(await unverified.text()).toContain("no verified email");
});

test("a wrong answer of the provider opens no session, and strangers take no names", async () => {
  const { issuer, url, attempt, pipeline } = await withPeople();
  const { asked, finish } = await issuer.begin(url, alice);
  expect(Object.fromEntries(asked)).toMatchObject({ response_type: "code", code_challenge_method: "S256" });
  const wrong: [() => Promise<Response>, number, string][] = [
    [() => attempt({ ...alice, nonce: "another" }), 401, "nonce"],
    [() => attempt({ ...alice, nonce: undefined }), 401, "nonce"],
    [() => attempt({ ...alice, aud: "another" }), 401, "aud"],
    [() => attempt({ ...alice, iss: `${issuer.url}/another` }), 401, "iss"],
    [() => attempt({ ...alice, exp: seconds(-1) }), 401, "expired"],
    [async () => attempt(alice, { key: await signingKey(issuer.first.kid) }), 401, "not signed"],
    [() => finish({ code: "old" }), 401, "refused the sign-in: &#60;b>expired"],
    [() => finish({ error: "access_denied" }), 401, "access_denied"],
    [() => finish({}, ""), 400, "did not begin"],
    [() => finish({}, "towline-sign-in=e30"), 400, "did not begin"],
  ];
  for (const [ask, status, message] of wrong) {
    const answer = await ask();
    const seen = [answer.status, cookieOf(answer, "towline-session"), await answer.text()];
    expect.soft(seen).toEqual([status, "", expect.stringContaining(message)]);
  }
  const outsider = await attempt({ sub: "2", preferred_username: "bob", groups: ["bank"] });
  expect([outsider.status, await outsider.text()]).toEqual([403, expect.stringContaining("user:bob")]);
  const { keyspace } = pipeline.backend.store;
  for (const name of ["session", "used-state", "people"] as const)
    expect(await keyspace.redis.keys(keyspace.key(name, "*"))).toEqual([]);

  // This provider takes a code twice.
  expect([(await finish()).status, (await finish()).status]).toEqual([303, 400]);
});

test("a sign-in ends on this server, or on loopback with a code that only its command can use", async () => {
  const { url, attempt, call } = await withPeople();
  const endOf = async (query: Record<string, string>) =>
    new URL(
      (await attempt(alice, { query: `?${new URLSearchParams(query)}` })).headers.get("location") ?? "",
    );
  expect((await endOf({ next: "/deploys?q=a" })).href).toBe(`${url}/deploys?q=a`);
  for (const next of [
    "//other.test",
    "/\\other.test",
    "https://other.test",
    "@other.test",
    ".other.test",
    "/\r\nx: y",
  ])
    expect((await endOf({ next })).origin, next).toBe(url);

  const command = { port: "4321", state: sha256("state"), challenge: sha256("verifier") };
  for (const change of [{ port: "80@other.test" }, { port: "22" }, { host: "other.test" }, { challenge: "" }])
    expect((await call(`GET /auth/login?${new URLSearchParams({ ...command, ...change })}`)).status).toBe(
      400,
    );
  const end = await endOf(command);
  expect(end.origin + end.pathname).toBe("http://127.0.0.1:4321/callback");
  const code = end.searchParams.get("code") ?? "";
  const redeem = (verifier: string) => call("POST /api/v1/login", { body: { code, verifier } });
  expect((await call("GET /api/v1/me", { headers: bearer(code) })).status).toBe(401);
  expect((await redeem("another")).status).toBe(401);
  const twice = await Promise.all([redeem("verifier"), redeem("verifier")]);
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 401]);
});

test("a session works at every server while the provider is down, and its streams end with it", async () => {
  const { issuer, url, me, call, prefix, setup } = await withPeople();
  const other = await testServer({ ...setup, prefix, stages: [] });
  const cookie = await issuer.signIn(url, "alice", []);
  const headers = { cookie };
  issuer.state.isDown = true;
  expect((await me(cookie, other.call)).json.name).toBe("user:alice");
  expect((await other.call("GET /api/v1/me", { as: "release" })).status).toBe(200);
  expect(await other.call("GET /auth/login")).toMatchObject({
    status: 503,
    text: expect.stringContaining("Cannot read the keys"),
  });

  const { json } = await call("POST /api/v1/deploys", { headers, body: { app: "shop", target: "staging" } });
  const [{ id, trigger }] = json.deploys;
  expect(trigger.by).toBe("user:alice");
  const streams = await Promise.all(
    ["live", `deploys/${id}/events`].map((path) => fetch(`${other.url}/api/v1/${path}`, { headers })),
  );
  expect((await call("DELETE /api/v1/session", { headers })).status).toBe(204);
  for (const stream of streams) expect(await stream.text()).toContain("data:");
  expect((await me(cookie, other.call)).status).toBe(401);
});

test("a session follows the config, and cannot be forged in a Redis that is encrypted", async () => {
  const { issuer, url, me, pipeline, config } = await withPeople({}, { encryptionKey: "k".repeat(32) });
  const cookie = await issuer.signIn(url, "alice", ["shop"]);
  const { grants, oidc } = config.server;
  const withServer = (change: object) => {
    pipeline.reconfigure({ ...config, server: { ...config.server, ...change } });
    return me(cookie);
  };
  expect((await withServer({ grants: grants.slice(0, 1) })).json.role).toBe("viewer");
  expect((await withServer({ grants: [], tokens: [] })).status).toBe(401);
  expect((await withServer({ oidc: { ...oidc, issuer: `${issuer.url}/another` } })).status).toBe(401);
  expect((await withServer({})).json.role).toBe("deployer");

  const { keyspace, blobs } = pipeline.backend.store;
  const [key = ""] = await keyspace.redis.keys(keyspace.key("session", "*"));
  const sealed = (await keyspace.redis.getBuffer(key)) ?? Buffer.of();
  const secret = `tws_${"x".repeat(43)}`;
  const digest = sha256(secret);
  for (const forged of [
    sealed,
    new Sealer([]).sealJson({ ...Object(blobs.sealer.openJson(sealed)), digest }),
  ]) {
    await keyspace.redis.set(keyspace.key("session", digest), forged);
    expect((await me(`towline-session=${secret}`)).status).toBe(401);
  }
});

test("approvals and the audit log name the person, who cannot approve their own deploy under a new name", async () => {
  const issuer = await testIssuer();
  const { url } = await gitRepository({ "settings.yaml": manifest("main") });
  const approval = { by: ["leads"] };
  const shop = { source: { git: url }, cluster: "sandbox", namespace: uniqueName("people"), approval };
  const grants = [{ group: "shop", role: "deployer" }];
  const {
    call,
    until,
    client,
    url: own,
  } = await testServer({ oidc: issuer.oidc, grants, config: { apps: { shop } } });
  const as = async (name: string, sub?: string) => ({
    cookie: await issuer.signIn(own, name, ["shop", "leads"], sub),
  });
  const { json } = await call("POST /api/v1/deploys", { headers: await as("alice"), body: { app: "shop" } });
  const [{ id }] = json.deploys;
  expect((await until(id, ({ hold }) => hold?.on === "approval")).state).toBe("waiting");
  const approve = (headers: Record<string, string>) =>
    call(`POST /api/v1/deploys/${id}/approve`, { headers, body: {} });
  expect((await approve(await as("carol", "alice"))).status).toBe(403);
  const bob = await as("bob");
  expect((await approve(bob)).status).toBe(200);
  expect(JSON.stringify((await until(id)).approvals)).toContain("user:bob");

  await call("DELETE /api/v1/session", { headers: bob });
  await call("POST /api/v1/session", { as: "stranger" });
  await call("POST /api/v1/login", { body: { code: "wrong", verifier: "wrong" } });
  await call("GET /auth/callback?code=wrong&state=wrong");
  const events = (await client.audit()).reverse().filter(({ action }) => action.startsWith("sign-"));
  expect(events.map(({ by, action, outcome }) => `${by} ${action} ${outcome}`)).toEqual([
    ...["alice", "alice", "bob"].map((name) => `user:${name} sign-in succeeded`),
    "user:bob sign-out succeeded",
    ...Array(3).fill("unknown sign-in denied"),
  ]);
});
