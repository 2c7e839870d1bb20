import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { isOpen } from "../../src/config/server.ts";

const oidc = { issuer: "https://id.example.test/", clientId: "towline" };
const job = { name: "ci", issuer: "https://ci.example.test", audience: "towline", claims: { project_id: 7 } };
const tokens = [{ name: "ops", token: "value", role: "admin" }];
const server = (keys: object) => parseConfig({ server: keys }, "/").server;
const granting = (grant: object) => ({ tokens, grants: [{ role: "viewer", ...grant }] });

test.for([
  [granting({}), "exactly one of"],
  [granting({ ...job, token: "ops" }), "exactly one of"],
  [granting({ ...job, claims: undefined }), "needs claims"],
  [granting({ ...job, audience: undefined }), "needs audience"],
  [granting({ ...job, claims: {} }), "must tell your jobs"],
  [granting({ ...job, claims: { aud: "towline", sub: ["a", "**"] } }), "must tell your jobs"],
  [granting({ ...job, name: "ops" }), "is the name of a token"],
  [granting({ ...job, issuer: "http://127.0.0.1.example.test" }), "loopback only"],
  [granting({ token: "other" }), "names none of server.tokens"],
  [granting({ token: "ops", claims: { a: "b" } }), "goes only with issuer"],
  [granting({ group: "shop" }), "need server.oidc"],
  [{ oidc, ...granting({ ...job, name: "user:alice" }) }, 'must not begin with "user:"'],
  [{ oidc, tokens: [{ ...tokens[0], name: "user:alice" }] }, 'must not begin with "user:"'],
  [{ oidc: { ...oidc, issuer: "http://id.example.test" } }, "loopback only"],
] as const)("refuses %j", ([keys, message]) => {
  expect(() => server(keys)).toThrow(message);
});

test("only a server with no way to sign in takes every caller for an admin", () => {
  const settings = [{}, { tokens }, { oidc }, { grants: [{ ...job, role: "viewer" }] }];
  expect(settings.map((keys) => isOpen(server(keys)))).toEqual([true, false, false, false]);
});
