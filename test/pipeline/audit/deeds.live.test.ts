import { expect, test } from "vitest";
import { files, shop } from "../rollouts/rig.ts";

/** Gives a function that gives what has been recorded since its last call, oldest first. */
function reader({ client }) {
  let seen = 0;
  return async () => {
    const all = (await client.audit()).reverse();
    const fresh = all.slice(seen);
    seen = all.length;
    return fresh.map(({ by, action, outcome, reason }) =>
      [by, action, outcome, reason].filter(Boolean).join(" "),
    );
  };
}

test("it tells who did what and why, outlives the lane, and leaves out pushes that came to nothing", async () => {
  const app = await shop(["a"], {}, { config: { history: { keep: 1 } } });
  const [news, root, request] = [reader(app), app.as("root"), { app: app.name }];
  const pushed = async (content) => app.until((await app.push(content)).a);
  await app.run(request);
  await pushed({ "README.md": "Unrelated." });
  await pushed(files("2"));
  await app.run({ ...request, kind: "diff" });
  expect(await news()).toEqual([
    "test deploy accepted",
    "test deploy succeeded",
    "git deploy succeeded",
    "test diff succeeded",
  ]);

  await app.run({ ...request, kind: "rollback", reason: "Slow." });
  for (const value of ["3", "4"]) await pushed(files(value));
  await app.run({ ...request, kind: "resume" });
  expect(await news()).toEqual([
    "test rollback accepted",
    "test suspend succeeded Slow.",
    "test rollback succeeded",
    expect.stringMatching(/^git deploy refused .*Slow/),
    "test resume succeeded",
  ]);

  const freeze = await root.freeze({ target: "*", until: "2999-01-01T00:00:00Z", reason: "A launch." });
  const refused = await app.run(request);
  await app.run({ ...request, override: "A hotfix." });
  const { a: held } = await app.push(files("5"));
  await app.held(held, "freeze");
  await root.cancel(held);
  await root.unfreeze(freeze.id);
  await app.until((await root.retry(held)).id);
  expect(await news()).toEqual([
    "root freeze succeeded A launch.",
    `test deploy refused ${refused.refused.reason}`,
    "test deploy accepted",
    "test override accepted A hotfix.",
    "test deploy succeeded A hotfix.",
    "root cancel accepted",
    "root unfreeze succeeded",
    "root retry accepted",
    "root deploy succeeded",
  ]);

  await app.run({ ...request, kind: "delete" });
  expect(await app.pipeline.backend.lanes.retire(`${app.name}/a`)).toBe(true);
  expect(await news()).toEqual(["test delete accepted", "test delete succeeded"]);
  expect(await app.client.audit({ app: app.name, target: "a", by: "root" })).toHaveLength(5);
});

test("it tells of answers, and of a rollout's halt, retry and cancel", async () => {
  const app = await shop(["a", "b"], {
    rollout: { steps: [{ targets: ["a"], approval: { count: 2 } }, { targets: ["b"] }] },
  });
  const ids = await app.deploy();
  await app.held(ids.a, "approval");
  await expect(app.client.answer(ids.a, "approve")).rejects.toThrow("someone else");
  await app.as("first").answer(ids.a, "approve", { reason: "Fine." });
  await app.as("second").answer(ids.a, "reject", { reason: "Too risky." });
  const { id, reason } = await app.over(ids);
  await app.as("first").retryRollout(id);
  await app.as("root").cancelRollout(id);

  const events = (await app.client.audit()).reverse().filter(({ action }) => action !== "deploy");
  expect(events).toMatchObject([
    { by: "test", action: "request", outcome: "denied", deploy: ids.a },
    { by: "first", action: "approve", reason: "Fine.", deploy: ids.a, target: "a" },
    { by: "second", action: "reject", reason: "Too risky.", deploy: ids.a },
    { action: "rollout", outcome: "halted", reason, target: "a" },
    ...Array(3).fill({ by: "first", action: "retry" }),
    { by: "root", action: "cancel" },
    { action: "rollout", outcome: "cancelled", reason: "Cancelled by root." },
  ]);
  expect(new Set(events.map(({ rollout }) => rollout))).toEqual(new Set([id]));
});
