import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Notifier } from "../../src/notify/notifier.ts";
import { scrape } from "../../src/server/metrics/scrape.ts";
import { files, isSoaking, shop, twoSteps } from "../pipeline/rollouts/rig.ts";
import { testRedis } from "../support/index.ts";
import { receiver } from "../support/receiver.ts";

const server = { publicUrl: "https://towline.example.com" };
const hookTo = ({ url }, keys = {}) => ({ kind: "webhook", url, ...keys });
const bodiesOf = ({ requests }) => requests.map(({ body }) => JSON.parse(body));

/** Gives a function that sends all that there is to send. Nothing is sent before its first call. */
function sender({ pipeline }) {
  let notifier: Notifier | undefined;
  onTestFinished(() => notifier?.close());
  return async () => {
    notifier ??= new Notifier(pipeline, pino({ enabled: false }));
    expect(await notifier.settle(60_000)).toBe(0);
  };
}

test("approvers hear once of a step, with a link to a deploy that still waits", async () => {
  const [hook, last, slack] = [await receiver(), await receiver(), await receiver()];
  const notifications = [
    hookTo(hook),
    hookTo(last, { states: ["approval"], targets: ["c"] }),
    { kind: "slack", url: slack.url, states: ["approval"] },
  ];
  const rollout = { steps: [{ targets: ["*"], approval: {} }] };
  const app = await shop(["a", "b", "c"], { rollout }, { config: { server, notifications } });
  const send = sender(app);
  const waits = async (ids) =>
    (await Promise.all(Object.values(ids).map((id) => app.held(id, "approval")))) && ids;
  await app.client.cancelRollout(await app.rolloutOf(await waits(await app.notify())));
  await waits(await app.push(files("2")));
  const ids = await waits(await app.push({ "README.md": "Unrelated." }));
  await send();

  const [body, ...more] = bodiesOf(hook);
  expect(more).toEqual([]);
  expect(body).toMatchObject({
    event: "deploy.approval",
    deploy: { id: ids[body.deploy.target], state: "waiting" },
    approval: { step: 1, waitingFor: "approval by a deployer" },
    url: `${server.publicUrl}/deploys/${body.deploy.id}`,
    changes: { objects: [{ name: "settings", action: "created" }] },
  });
  expect(body.deploy).not.toHaveProperty("finishedAt");
  expect(bodiesOf(last).map(({ deploy }) => deploy.id)).toEqual([ids.c]);
  expect(bodiesOf(slack)).toMatchObject([
    { text: expect.stringMatching(/waits for approval by a deployer\n.*step 1/) },
  ]);
  expect((await scrape(app.pipeline)).text).toContain('towline_deploys_held{hold="approval"} 3');
});

test("a rollout that stops makes one notification, for any of its targets, and its deploys make none", async () => {
  const [hook, later] = [await receiver(), await receiver()];
  const states = ["failed", "cancelled"];
  const notifications = [hookTo(hook, { states }), hookTo(later, { states, targets: ["c"] })];
  const first = { "settings.yaml": "{" };
  const app = await shop(["a", "b", "c"], twoSteps({ soak: "1h" }), { first, config: { notifications } });
  const failed = await app.deploy();
  const halted = await app.over(failed);
  await app.over(await app.push({ "README.md": "Unrelated." }));

  const soaking = async (ids) => (await app.reaches(await app.rolloutOf(ids), isSoaking)).id;
  const good = await app.push(files("1"));
  const cancelled = await soaking(good);
  // The history can drop a deploy during a long soak.
  await testRedis().del(`${app.prefix}:deploy:${good.a}`);
  await app.client.cancelRollout(cancelled);
  await sender(app)();

  expect(bodiesOf(hook)).toMatchObject([
    { event: "deploy.failed", deploy: { id: failed.a }, rollout: { id: halted.id, reason: halted.reason } },
    {
      event: "rollout.cancelled",
      deploy: { id: good.a, state: "succeeded" },
      rollout: { id: cancelled, reason: "Cancelled by test.", targets: ["a", "b", "c"] },
    },
  ]);
  expect(bodiesOf(later)).toEqual(bodiesOf(hook));
  expect((await scrape(app.pipeline)).text).toContain('towline_rollouts_total{state="halted"} 1');
});
