import { expect, test } from "vitest";
import { gitRepository, sandbox, tempDirectory, uniqueName } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { holdRequests, testRelay } from "../../support/relay.ts";
import { liveValue, settings } from "../objects.ts";

const files = (value) => ({ "a.yaml": JSON.stringify(settings(value)) });

/** An app at two targets: `near`, and `far`, whose cluster is behind a relay. */
async function fleet(pools = {}) {
  const [relay, repository, name] = [await testRelay(), await gitRepository(files("1")), uniqueName("shop")];
  const targets = {
    far: { cluster: "far", namespace: `${name}-far` },
    near: { cluster: "sandbox", namespace: `${name}-near` },
  };
  const config = {
    pools,
    clusters: { far: { kubeconfig: relay.kubeconfig } },
    apps: { [name]: { source: { git: repository.url }, wait: false, targets } },
  };
  return { ...(await testPipeline({ config })), relay, repository, name };
}

test("all targets get one revision, though the branch moves while one is held up", async () => {
  const { client, until, relay, repository, name, submit } = await fleet();
  const held = holdRequests(relay, ({ writes }) => writes);
  await submit({ app: name, target: "far" });
  await held.arrived;
  const revision = await repository.commit(files("2"));
  const [far, near] = await client.submit({ app: name });
  expect(await until(near.id)).toMatchObject({ state: "succeeded", revision });
  await repository.commit(files("3"));
  held.release();
  expect(await until(far.id)).toMatchObject({ state: "succeeded", revision });
  expect(await liveValue(`${name}-far`)).toBe("2");
});

test("a fleet's revision does not follow a newer one that a lane has applied meanwhile", async () => {
  const { client, until, relay, repository, name, submit } = await fleet();
  const held = holdRequests(relay, ({ writes }) => writes);
  await submit({ app: name, target: "far" });
  await held.arrived;
  const ahead = await submit({ app: name, target: "far" });
  const [far, near] = await client.submit({ app: name });
  await until(near.id);
  await repository.commit(files("newer"));
  held.release();
  // The deploy ahead looks at the branch when it gets the lane, which is after the fleet did.
  expect(await until(far.id)).toMatchObject({ state: "superseded", supersededBy: ahead.id });
  expect(await liveValue(`${name}-far`)).toBe("newer");
});

test("nor one that the lane has written in part", async () => {
  const { client, until, relay, repository, name, submit } = await fleet();
  const held = holdRequests(relay, ({ writes }) => writes);
  await submit({ app: name, target: "far" });
  await held.arrived;
  const ahead = await submit({ app: name, target: "far" });
  const [far, near] = await client.submit({ app: name });
  await until(near.id);
  const revision = await repository.commit({
    ...files("newer"),
    "b.yaml": JSON.stringify(settings("b", "last")),
  });
  const faults = [500];
  relay.intercept = ({ writes, url }) => (writes && url.includes("/last") ? faults.pop() : undefined);
  held.release();
  expect(await until(ahead.id)).toMatchObject({ state: "superseded", supersededBy: far.id });
  expect(await until(far.id)).toMatchObject({ state: "succeeded", revision });
  expect(await liveValue(`${name}-far`)).toBe("newer");
});

test("a cluster that refuses with 429 holds no slot, and delays no other", async () => {
  const one = { concurrency: 1, attempts: 100 };
  const { client, until, relay, name } = await fleet({ fetch: one, apply: one });
  relay.intercept = () => 429;
  const [far, near] = await client.submit({ app: name });
  expect((await until(near.id)).state).toBe("succeeded");
  relay.intercept = () => undefined;
  expect((await until(far.id)).state).toBe("succeeded");
});

async function dependent(wait) {
  const [database, shop] = [uniqueName("database"), uniqueName("shop")];
  const source = { dir: await tempDirectory(files("a")) };
  const apps = {
    [database]: { source, namespace: database, cluster: ["other", "sandbox"] },
    [shop]: { source, namespace: shop, cluster: "sandbox", dependsOn: [database], wait },
  };
  const clusters = { other: { kubeconfig: sandbox().kubeconfig } };
  return { ...(await testPipeline({ config: { apps, clusters } })), database, shop };
}

test("dependsOn holds a deploy before fetch until that app has succeeded", async () => {
  const { submit, run, until, database, shop } = await dependent({ timeout: "2m" });
  const { id } = await submit({ app: shop });
  const waiting = await until(id, ({ state }) => state === "waiting");
  expect([waiting.waitingFor, waiting.revision]).toEqual([
    `${database} to be deployed on sandbox`,
    undefined,
  ]);
  await run({ app: database, target: "sandbox" });
  expect((await until(id)).state).toBe("succeeded");
});

test("dependsOn gives up after the timeout, and another cluster's success does not count", async () => {
  const { run, database, shop } = await dependent({ timeout: "1s" });
  await run({ app: database, target: "other" });
  expect((await run({ app: shop })).error.message).toContain(
    `Waited 1s for ${database} to be deployed on sandbox`,
  );
});
