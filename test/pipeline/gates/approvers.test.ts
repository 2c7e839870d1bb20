import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { hasTooFewApprovers } from "../../../src/pipeline/gates/approvers.ts";

const oidc = { issuer: "https://id.example.test", clientId: "towline" };
const tokens = [
  { name: "asker", token: "a", role: "deployer" },
  { name: "reader", token: "b", role: "viewer" },
];
const group = { group: "shop", role: "deployer" };
const bob = { user: "bob", role: "deployer" };
const job = {
  name: "ci",
  issuer: oidc.issuer,
  audience: "towline",
  claims: { project_id: 7 },
  role: "deployer",
};

test.for<[by: string[] | undefined, count: number, grants: object[], tooFew: boolean]>([
  [undefined, 1, [], true],
  [["reader"], 1, [], false],
  [undefined, 1, [{ token: "reader", role: "deployer" }], false],
  [undefined, 5, [group], false],
  [undefined, 1, [{ ...group, targets: ["staging"] }], true],
  [undefined, 1, [{ ...group, role: "viewer" }], true],
  [["leads"], 5, [{ ...group, role: "viewer" }], false],
  [["leads"], 1, [], true],
  [["leads"], 1, [bob], false],
  [["leads"], 2, [bob], true],
  [["asker"], 1, [group], true],
  [["user:bob"], 1, [group], false],
  [["user:bob"], 2, [group, bob], true],
  [["ci"], 1, [job], false],
  [undefined, 2, [job, job], true],
])("by %j, count %i, grants %j: %s", ([by, count, grants, tooFew]) => {
  const { server } = parseConfig({ server: { oidc, tokens, grants } }, "/");
  expect(hasTooFewApprovers({ by, count }, { app: "shop", target: "production" }, "asker", server)).toBe(
    tooFew,
  );
});
