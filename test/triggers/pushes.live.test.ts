import { execa } from "execa";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { liveValue, settings } from "../pipeline/objects.ts";
import { eventually, gitRepository, kubectl, startRedis } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";
import { receiver } from "../support/receiver.ts";
import { holdRequests, testRelay } from "../support/relay.ts";
import { gitHubPush } from "../support/webhooks.ts";
import { file, serverWith } from "./rig.ts";

async function shop(keys: object = {}, setup = {}) {
  const repository = await gitRepository(file(settings("start")));
  const rig = await serverWith({ shop: { source: { git: repository.url }, ...keys } }, setup);
  return {
    ...rig,
    repository,
    commit: (value: string) => repository.commit(file(settings(value))),
    push: (fields: object = {}) => gitHubPush(repository.url, fields),
    live: () => liveValue(rig.namespace("shop")),
  };
}

/** Commits that set the value to 1, 2 and so on. They follow `main`, which does not move. */
async function prepareCommits({ directory, git }: Awaited<ReturnType<typeof gitRepository>>, count: number) {
  const commit = (at: number) =>
    [
      "commit refs/heads/later",
      "committer Test <test@example.com> 1700000000 +0000",
      "data 0",
      ...(at === 0 ? ["from refs/heads/main"] : []),
      "M 644 inline objects.yaml",
      `data <<END\n${JSON.stringify(settings(`${at + 1}`))}\nEND\n`,
    ].join("\n");
  const input = Array.from({ length: count }, (_, at) => commit(at)).join("\n");
  await execa("git", ["fast-import", "--quiet"], { cwd: directory, input });
  return (await git("rev-list", "--reverse", "main..later")).split("\n");
}

test("a push deploys the branch, whatever commit and files its payload lists", async () => {
  const { deliver, commit, push, live } = await shop();
  const revision = await commit("unlisted");
  const commits = Array.from({ length: 20 }, (_, at) => ({ id: `${at}`, modified: ["README.md"] }));
  expect(await deliver(push({ commits, size: 35 }))).toMatchObject([
    { state: "succeeded", revision, trigger: { kind: "webhook", by: "github" } },
  ]);
  expect(await live()).toBe("unlisted");
});

test("a deleted branch deploys nothing and prunes nothing", async () => {
  const { deliver, call, client, push, live } = await shop();
  await deliver(push());
  const { status, json } = await call(...push({ after: "0".repeat(40), deleted: true }));
  expect([status, json]).toEqual([200, { deploys: [], reason: expect.stringContaining("deleted branch") }]);
  expect(await client.list({})).toHaveLength(1);
  expect(await live()).toBe("start");
});

test("redeliveries do not crowd real deploys out of the history", async () => {
  const { deliver, client, commit, push } = await shop({}, { config: { history: { keep: 2 } } });
  const [first] = await deliver(push());
  await commit("second");
  const [second] = await deliver(push());
  for (let repeat = 0; repeat < 4; repeat++) await deliver(push());
  const history = (await client.list({})).map(({ id }) => id);
  expect(history).toEqual([expect.any(String), second?.id, first?.id]);
});

test("pushes that fail a broken lane alike do not crowd its history either", async () => {
  const { deliver, client, repository, commit, push } = await shop({}, { config: { history: { keep: 4 } } });
  const real = await deliver(push());
  for (const value of ["second", "third"]) real.unshift(...(await commit(value).then(() => deliver(push()))));
  await repository.commit({ "objects.yaml": "{" });
  real.unshift(...(await deliver(push())));
  for (let at = 0; at < 4; at++) {
    await repository.commit({ "README.md": `${at}` });
    await deliver(push());
  }
  expect(await client.list({})).toMatchObject([{ state: "failed" }, ...real.map(({ id }) => ({ id }))]);
});

test("a rollout that redeliveries take over is one change, in the history and in a notification", async () => {
  const hook = await receiver();
  const config = { history: { keep: 4 }, notifications: [{ kind: "webhook", url: hook.url }] };
  const rig = await shop({ wait: { timeout: "5m" } }, { config });
  const { call, deliver, until, client, repository, push } = rig;
  const [first] = await deliver(push());
  // It is not ready until it has an address.
  const spec = { type: "LoadBalancer", ports: [{ port: 80 }] };
  const service = { apiVersion: "v1", kind: "Service", metadata: { name: "web" }, spec };
  await repository.commit({ "web.yaml": JSON.stringify(service) });
  const ids: string[] = [];
  for (let repeat = 0; repeat < 5; repeat++) {
    const [{ id }] = (await call(...push())).json.deploys;
    await until(id, ({ state, stage }) => state === "waiting" && stage === "apply");
    ids.push(id);
  }
  const address = JSON.stringify({
    status: { loadBalancer: { ingress: [{ hostname: "web.example.test" }] } },
  });
  await kubectl(["patch", "service/web", "-n", rig.namespace("shop"), "--subresource=status", "-p", address]);
  const last = await until(ids.at(-1) ?? "");
  expect(last.state).toBe("succeeded");
  const [idle] = await deliver(push());

  expect((await client.list({})).map(({ id }) => id)).toEqual([idle?.id, last.id, ids[0], first?.id]);
  expect((await hook.bodies(2))[1]).toMatchObject({
    deploy: { id: last.id, state: "succeeded" },
    changes: { count: 1, objects: [{ name: "web", action: "created" }] },
  });
});

test("a late delivery takes no lane back, a push during a deploy is kept, and a force-push does go back", async () => {
  const relay = await testRelay();
  const config = { clusters: { sandbox: { kubeconfig: relay.kubeconfig } } };
  const { call, deliver, until, repository, commit, push, live } = await shop({}, { config });
  const [a, b] = [await commit("a"), await commit("b")];
  const held = holdRequests(relay, ({ method }) => method === "PATCH");
  const running = await call(...push({ after: b }));
  await held.arrived;
  const late = await call(...push({ after: a }));
  const c = await commit("c");
  const last = await call(...push({ after: c }));
  expect(last.json.deploys).toEqual(late.json.deploys);
  held.release();

  expect(await until(running.json.deploys[0].id)).toMatchObject({ state: "succeeded", revision: b });
  expect(await until(last.json.deploys[0].id)).toMatchObject({ state: "succeeded", revision: c });
  expect(await live()).toBe("c");
  await repository.git("reset", "--hard", a);
  expect(await deliver(push({ after: a, forced: true }))).toMatchObject([
    { state: "succeeded", revision: a },
  ]);
  expect(await live()).toBe("a");
});

test("a worker that wakes after losing its deploy to another cannot undo a later push", async () => {
  const relay = await testRelay();
  const config = { clusters: { sandbox: { kubeconfig: relay.kubeconfig } } };
  const rig = await shop({}, { config, stages: ["fetch", "render", "resolve"] });
  const { prefix, call, deliver, client, commit, push, live } = rig;
  const stalled = await testPipeline({ prefix, config, stages: ["apply"] });
  await deliver(push());
  const b = await commit("b");
  const held = holdRequests(
    relay,
    ({ method, url }) => method === "PATCH" && /settings\?(?!.*dryRun)/.test(url),
  );
  const { json } = await call(...push());
  await held.arrived;
  // Its job goes back to the queue, as when a lock lapses, while its write is still on the way.
  await stalled.pipeline.close({ graceMs: 0 });
  await testPipeline({ prefix, stages: ["apply"] });
  expect(await rig.until(json.deploys[0].id)).toMatchObject({ state: "succeeded", revision: b });
  const c = await commit("c");
  await deliver(push());
  held.release();

  expect(await deliver(push())).toMatchObject([{ objects: [{ action: "unchanged" }] }]);
  expect(await live()).toBe("c");
  expect((await client.list({})).map(({ revision }) => revision).slice(0, 3)).toEqual([c, c, b]);
});

test("200 quick pushes, their deliveries shuffled and repeated, end at the last commit after few deploys", async () => {
  const { call, repository, push, settled, live } = await shop();
  const commits = await prepareCommits(repository, 200);
  const ids = new Set<string>();
  for (let from = 0; from < commits.length; from += 20) {
    const batch = commits.slice(from, from + 20);
    await repository.git("update-ref", "refs/heads/main", batch.at(-1) ?? "");
    const due = [...batch, ...commits.slice(Math.max(0, from - 10), from + 10)];
    const [shuffled = []] = fc.sample(fc.shuffledSubarray(due, { minLength: due.length }), {
      seed: from,
      numRuns: 1,
    });
    for (const { status, json } of await Promise.all(shuffled.map((after) => call(...push({ after }))))) {
      expect(status).toBe(202);
      ids.add(json.deploys[0].id);
    }
  }
  expect((await settled("shop"))[0]).toMatchObject({ state: "succeeded", revision: commits.at(-1) });
  expect(await live()).toBe("200");
  expect(ids.size).toBeLessThan(50);
});

test("one push deploys an app after the one that it depends on, and no lane that takes no pushes", async () => {
  const repository = await gitRepository(file(settings("start")));
  const source = { git: repository.url };
  const { deliver } = await serverWith({
    web: { source, dependsOn: ["database"] },
    manual: { source, triggers: ["image"] },
    database: { source },
  });
  await deliver(gitHubPush(repository.url));
  await repository.commit(file(settings("next")));
  const [database, web, ...others] = await deliver(gitHubPush(repository.url));
  expect([database?.app, web?.app, web?.state, others]).toEqual(["database", "web", "succeeded", []]);
  expect(Date.parse(web?.stages.fetch?.finishedAt ?? "")).toBeGreaterThan(
    Date.parse(database?.finishedAt ?? ""),
  );
});

test("a suspended lane refuses a push, which the metrics do not count as a failure", async () => {
  const { call, deliver, run, commit, push, live } = await shop();
  await deliver(push());
  await run({ app: "shop", kind: "suspend" });
  await commit("later");
  expect(await deliver(push())).toMatchObject([
    { state: "failed", error: { message: expect.stringContaining("suspended") } },
  ]);
  expect((await call("GET /metrics")).text).toContain(
    'towline_deploys_total{kind="deploy",state="failed"} 0',
  );
  expect(await live()).toBe("start");
});

test("with Redis down the answer is 503, and once it is back, empty, pushes deploy again", async () => {
  let redis = await startRedis();
  onTestFinished(() => redis.stop());
  const { call, prefix, push } = await shop({}, { stages: [], config: { redis: { url: redis.url } } });
  expect((await call(...push())).status).toBe(202);
  await redis.stop();
  const refused = await call(...push());
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(refused.json.error.message).toContain("Cannot reach Redis");

  redis = await startRedis({ port: redis.port });
  const accepted = await eventually(async () => {
    const { status, json } = await call(...push());
    expect(status).toBe(202);
    return json.deploys[0].id;
  });
  const workers = await testPipeline({ prefix, config: { redis: { url: redis.url } } });
  expect(await workers.until(accepted)).toMatchObject({ state: "succeeded" });
  await workers.pipeline.close({ graceMs: 0 });
});
