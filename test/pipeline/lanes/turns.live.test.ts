import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { TransientError } from "../../../src/model/errors.ts";
import { world } from "./world.ts";

async function scripted(rollback = "manual") {
  const site = await world(rollback);
  const submit = async (request = {}) => (await site.client.submit({ app: "shop", ...request }))[0].id;
  const work = async (id, runs = 6) => {
    for (let count = 0; count < runs; count++) await site.work(id);
    return site.client.get(id);
  };
  const deploy = async (version, request = {}) => {
    site.head = version;
    return work(await submit(request));
  };
  const failIn = (name, isMeant = (_record) => true) => {
    site.beforeStage = (stage, record) => {
      if (stage === name && isMeant(record)) throw new TransientError("It is down.");
    };
  };
  return { site, submit, work, deploy, failIn };
}

test("a push that may not pass a rollback does not keep a person's deploy waiting", async () => {
  const { site, submit, work, deploy, failIn } = await scripted("onFailure");
  await deploy("1 good");
  await deploy("2 crashing");
  const rollback = (await site.lane()).active;
  failIn("apply", ({ id }) => id === rollback);
  await work(rollback);
  site.head = "3 good";
  const push = await site.push();
  expect((await work(push.id)).state).toBe("queued");
  const { id, state } = await work(await submit());
  expect(state).toBe("succeeded");
  for (const older of [rollback, push.id]) expect((await site.client.get(older)).supersededBy).toBe(id);
});

test("onFailure does not restore a release that an unfinished rollback turned away from", async () => {
  const { site, submit, work, deploy } = await scripted("onFailure");
  await deploy("1 slow");
  await deploy("2 good");
  await work(await submit({ kind: "rollback" }), 1);
  await deploy("3 crashing", { resume: true });
  await work((await site.lane()).active);
  expect(site.cluster).toEqual({ first: "1 slow", second: "1 slow" });
});

test("a deploy that keeps handing the lane back still runs out of attempts", async () => {
  const { site, submit, work, failIn } = await scripted();
  failIn("resolve");
  await work((await site.push()).id, 3);
  const id = await submit();
  for (let round = 0; round < 6; round++) {
    await work(id, 3);
    await site.backend.lanes.wake(["shop/sandbox"]);
  }
  expect((await site.client.get(id)).error.message).toBe("It is down. (tried 5 times)");
});

test("a deploy ends no sooner than its last stage", async () => {
  const { site, deploy } = await scripted();
  site.beforeStage = () => sleep(20);
  const { finishedAt, stages } = await deploy("1 good", { kind: "diff" });
  expect(Date.parse(finishedAt)).toBeGreaterThanOrEqual(Date.parse(stages.apply.finishedAt));
});
