import { expect, test } from "vitest";
import type { PendingApproval } from "../../../src/pipeline/views/approvals.ts";
import { approvalsFor } from "../../../src/server/auth/approvers.ts";

const pending = (id: string, target: string, more: Partial<PendingApproval> = {}): PendingApproval => ({
  ...{ id, app: "shop", target, trigger: { kind: "api", by: "dev" }, requester: "dev" },
  createdAt: "2031-01-01T00:00:00.000Z",
  unmet: [{ rule: { by: ["release"], count: 2 }, approvers: ["first"] }],
  ...more,
});
const waiting = [
  pending("a", "eu", { rollout: "r-1", step: 2 }),
  pending("b", "us", { rollout: "r-1", step: 2 }),
  pending("c", "us", {
    createdAt: "2030-01-01T00:00:00.000Z",
    unmet: [{ rule: { count: 1 }, approvers: [] }],
  }),
];

test.each([
  ["one of the group gets a step as one request", "second", ["release"], "viewer", "*", ["a b"]],
  [
    "a deployer also gets what names nobody, oldest first",
    "second",
    ["release"],
    "deployer",
    "*",
    ["c", "a b"],
  ],
  ["the requester gets nothing", "dev", ["release"], "admin", "*", []],
  ["one who has approved is not asked again", "first", ["release"], "viewer", "*", []],
  ["an admin whom a rule does not name is not asked for it", "root", [], "admin", "*", ["c"]],
  ["no one is told of a target that they do not see", "second", ["release"], "deployer", "eu", ["a"]],
] as const)("%s", (_, name, groups, role, target, expected) => {
  const principal = { name, groups: [...groups], grants: [{ role, apps: ["*"], targets: [target] }] };
  const requests = approvalsFor(principal, waiting);
  expect(requests.map(({ deploys }) => deploys.map(({ id }) => id).join(" "))).toEqual(expected);
});
