import { expect, test } from "vitest";
import { testForge } from "./rig.ts";
import { standIn } from "./stand-in.ts";

const [older, newer] = ["a".repeat(40), "b".repeat(40)];
const [early, late] = ["2030-01-02T03:04:05Z", "2030-01-02T03:09:05Z"];

test("GitHub tells where a branch is, and of a request's pushes only when one was forced", async () => {
  const repository = "GET /api/v3/repos/acme/shop";
  const event = (name: string, time: string) => ({ event: name, created_at: time, actor: null });
  const api = await standIn({
    [repository]: { default_branch: "trunk" },
    [`${repository}/branches/release%2F1`]: { commit: { sha: newer } },
    [`${repository}/issues/1/events`]: [event("labeled", early)],
    [`${repository}/issues/2/events`]: ["head_ref_force_pushed", "labeled", "head_ref_force_pushed"].map(
      (name, at) => event(name, at < 2 ? early : late),
    ),
  });
  const forge = testForge(`${api.url}/acme/shop.git`, { password: "the-token", forge: "github" });
  expect([await forge.defaultBranch(), await forge.tipOf("release/1")]).toEqual(["trunk", newer]);
  expect(await forge.lastPush(1)).toBeUndefined();
  expect(await forge.lastPush(2)).toEqual({ commit: undefined, at: Date.parse(late), isFirst: false });
});

test("GitLab tells where a branch is, and a request's last push from its versions", async () => {
  const project = "GET /api/v4/projects/acme%2Fshop";
  const first = { id: 7, head_commit_sha: older, created_at: early };
  const api = await standIn({
    [project]: { default_branch: "trunk" },
    [`${project}/repository/branches/release%2F1`]: { commit: { id: newer } },
    [`${project}/merge_requests/1/versions`]: [first],
    [`${project}/merge_requests/2/versions`]: [{ id: 9, head_commit_sha: newer, created_at: late }, first],
  });
  const forge = testForge(`${api.url}/acme/shop.git`, { password: "the-token", forge: "gitlab" });
  expect([await forge.defaultBranch(), await forge.tipOf("release/1")]).toEqual(["trunk", newer]);
  expect(await forge.lastPush(1)).toEqual({ commit: older, at: Date.parse(early), isFirst: true });
  expect(await forge.lastPush(2)).toEqual({ commit: newer, at: Date.parse(late), isFirst: false });
});
