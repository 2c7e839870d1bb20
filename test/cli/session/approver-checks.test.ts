import { expect, test } from "vitest";
import { approverProblems } from "../../../src/cli/session/approver-checks.ts";
import { parseConfig } from "../../../src/config/load.ts";

const token = (name: string, more = {}) => ({ name, token: `${name}-token`, role: "viewer", ...more });
const oidc = { issuer: "https://id.example.com", clientId: "towline" };
const signIn = {
  oidc,
  publicUrl: "https://towline.example.com",
  grants: [{ group: "staff", role: "viewer" }],
};

function problems(approval: object, server: object) {
  const shop = { source: { git: "https://git.example.com/shop.git" }, cluster: ["a", "b"], approval };
  const config = parseConfig({ clusters: { a: {}, b: {} }, server, apps: { shop } }, "/");
  return approverProblems([...config.apps.values()].flat(), config.server);
}

test.each([
  ["a mistyped name", { by: ["release", "relase"] }, { tokens: [token("release")] }, 'names "relase"'],
  ["a count that is too high", { by: ["release"], count: 2 }, { tokens: [token("release")] }, "too few"],
  [
    "an approver of another app",
    { by: ["release"] },
    { tokens: [token("release", { apps: ["cart"] })] },
    "too few",
  ],
])("check tells once of %s", (_, approval, server, message) => {
  expect(problems(approval, server)).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["a token", { by: ["release"] }, { tokens: [token("release")] }],
  ["what may be a group at the provider", { by: ["release"], count: 2 }, signIn],
  ["any user of a shared Redis", {}, {}],
])("check accepts %s", (_, approval, server) => {
  expect(problems(approval, server)).toEqual([]);
});
