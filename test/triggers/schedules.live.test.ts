import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { isDeleted } from "../../src/pipeline/lanes/releases.ts";
import { liveValue, settings } from "../pipeline/objects.ts";
import { eventually, gitRepository, kubectl, testRedis, uniqueName } from "../support/index.ts";
import { file, serverWith } from "./rig.ts";

type Rig = Awaited<ReturnType<typeof serverWith>>;

/** When each check that is still on record was made. */
async function checkTimes({ prefix }: Rig) {
  const redis = await testRedis();
  const ids = await redis.zrange(`${prefix}:expiring`, "0", "-1");
  return Promise.all(ids.map(async (id) => Number(await redis.hget(`${prefix}:deploy:${id}`, "createdAt"))));
}

async function afterChecks(rig: Rig, count: number) {
  const before = (await checkTimes(rig)).length;
  await eventually(async () => expect((await checkTimes(rig)).length).toBeGreaterThanOrEqual(before + count));
}

test("two servers poll once between them, deploy each commit once, and leave no other history", async () => {
  const repository = await gitRepository(file(settings("start")));
  const apps = { shop: { source: { git: repository.url }, poll: { source: "1s" } } };
  const [prefix, began] = [uniqueName("triggers"), Date.now()];
  const [rig] = await Promise.all([serverWith(apps, { prefix }), serverWith(apps, { prefix, stages: [] })]);
  const reach = (...states: string[]) =>
    eventually(async () => expect((await rig.client.list({})).map(({ state }) => state)).toEqual(states));

  await reach("succeeded");
  await repository.commit({ "objects.yaml": "{" });
  await reach("failed", "succeeded");
  await afterChecks(rig, 2);
  const revision = await repository.commit(file(settings("mended")));
  await reach("succeeded", "failed", "succeeded");
  await afterChecks(rig, 2);

  expect(await rig.client.list({})).toMatchObject([{ revision, trigger: { kind: "poll" } }, {}, {}]);
  expect((await checkTimes(rig)).length).toBeLessThanOrEqual(Math.ceil((Date.now() - began) / 1000) + 1);
});

test("drift shows in the lane's status, and is corrected once a reload asks for that", async () => {
  const repository = await gitRepository(file(settings("start")));
  const rig = await serverWith({ shop: { source: { git: repository.url }, drift: { every: "1s" } } });
  const namespace = rig.namespace("shop");
  const shows = (drift: object) =>
    eventually(async () =>
      expect((await rig.call("GET /api/v1/apps")).json.lanes).toMatchObject([{ drift }]),
    );
  await rig.run({ app: "shop" });
  await kubectl(["patch", "configmap/settings", "-n", namespace, "-p", '{"data": {"value": "edited"}}']);
  await shows({ state: "drifted", objects: [{ name: "settings", change: "changed" }] });
  expect([await liveValue(namespace), (await rig.client.list({})).length]).toEqual(["edited", 1]);

  await repository.commit(file(settings("unreleased")));
  const shop = { source: { git: repository.url }, cluster: "sandbox", namespace, wait: false };
  const written = {
    clusters: { sandbox: {} },
    apps: { shop: { ...shop, drift: { every: "1s", correct: true } } },
  };
  rig.pipeline.reconfigure({ ...rig.config, apps: parseConfig(written, "/").apps });
  await shows({ state: "clean" });
  expect(await liveValue(namespace)).toBe("start");
  expect(await rig.client.list({})).toMatchObject([{ kind: "correct", trigger: { kind: "drift" } }, {}]);
});

test("polls go on after a deletion is cancelled, and stop after one that succeeds", async () => {
  const repository = await gitRepository(file(settings("start")));
  const apps = { shop: { source: { git: repository.url }, poll: { source: "1s" } } };
  const prefix = uniqueName("triggers");
  const first = await serverWith(apps, { prefix });
  await eventually(async () => expect(await liveValue(first.namespace("shop"))).toBe("start"));
  await first.settled("shop");
  await first.server.close();
  await first.pipeline.close();

  const rig = await serverWith(apps, { prefix, stages: ["fetch", "render", "resolve"] });
  await rig.client.cancel((await rig.submit({ app: "shop", kind: "delete" })).id);
  await rig.pipeline.startPool("apply");
  await repository.commit(file(settings("later")));
  await eventually(async () => expect(await liveValue(rig.namespace("shop"))).toBe("later"));

  await rig.run({ app: "shop", kind: "delete" });
  expect(isDeleted(await rig.pipeline.backend.lanes.read("shop/sandbox"))).toBe(true);
});
