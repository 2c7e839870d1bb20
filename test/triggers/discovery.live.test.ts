import { expect, test } from "vitest";
import { configMap, yaml } from "../apps/rig.ts";
import {
  eventually,
  type Files,
  gitRepository,
  kubectlApply,
  kubectlGet,
  uniqueName,
} from "../support/index.ts";
import { roleTokens, testServer, testToken } from "../support/server.ts";
import { allWebhooks, gitHubPush } from "../support/webhooks.ts";

/** A server that discovers the apps of `towline.yaml`. Each is in the directory of its name. */
async function served(files: Files, entry: object = {}) {
  const namespace = uniqueName("found");
  const repository = await gitRepository(files);
  const discover = {
    teams: { files: { git: repository.url }, cluster: "sandbox", app: { namespace }, ...entry },
  };
  const setup = {
    tokens: [...roleTokens, testToken("web", { role: "admin", apps: ["web"] })],
    config: { discover, webhooks: allWebhooks },
  };
  const rig = await testServer(setup);
  return {
    ...rig,
    namespace,
    setup,
    repository,
    push: async (changes: Files) => {
      const revision = await repository.commit(changes);
      return { revision, ...(await rig.call(...gitHubPush(repository.url))) };
    },
    reaches: (app: string, revision?: string) =>
      eventually(async () =>
        expect(await rig.client.lanes(app)).toMatchObject([
          { applied: revision ? { revision } : {}, latest: { state: "succeeded" } },
        ]),
      ),
    catalogue: async (as = "viewer") => (await rig.call("GET /api/v1/catalogue", { as })).json,
    live: async (): Promise<Record<string, { uid: string; value: string }>> => {
      const { items } = await kubectlGet("configmaps", "-n", namespace);
      const own = items.filter(({ data }) => data?.value);
      return Object.fromEntries(
        own.map(({ metadata, data }) => [metadata.name, { uid: metadata.uid, value: data.value }]),
      );
    },
  };
}

const appsFile = (apps: Record<string, object>) =>
  yaml({
    apps: Object.fromEntries(
      Object.entries(apps).map(([name, keys]) => [name, { source: { dir: name }, ...keys }]),
    ),
  });
const object = (name: string, value = "1") => yaml(configMap(name, { value }));

test("deploys what it finds in order of dependency, and after a push with the new definitions only", async () => {
  const apps = { web: { dependsOn: ["db"] }, db: {}, manual: { triggers: [] } };
  const rig = await served({
    "towline.yaml": appsFile(apps),
    "web/a.yaml": object("web"),
    "db/a.yaml": object("db"),
    "manual/a.yaml": object("manual"),
  });
  await rig.reaches("web");
  const [web, db] = await Promise.all(["web", "db"].map(async (app) => (await rig.client.list({ app }))[0]));
  expect(Date.parse(web?.stages.fetch?.finishedAt ?? "")).toBeGreaterThanOrEqual(
    Date.parse(db?.finishedAt ?? ""),
  );
  expect(Object.keys(await rig.live())).toEqual(["db", "web"]);

  const moved = {
    ...apps,
    web: { source: { dir: "site" } },
    mail: {},
    bad: { dependsOn: ["web"], prune: "no" },
  };
  const { revision, status, json } = await rig.push({
    ...{ "towline.yaml": appsFile(moved), "web/a.yaml": null, "site/a.yaml": object("web", "2") },
    ...{ "db/a.yaml": object("db", "2"), "mail/a.yaml": object("mail") },
  });
  expect({ status, json }).toEqual({ status: 202, json: { deploys: [], discovers: ["teams"] } });
  for (const app of ["web", "db", "mail"]) await rig.reaches(app, revision);
  expect(await rig.live()).toMatchObject({ web: { value: "2" }, db: { value: "2" }, mail: { value: "1" } });
  expect(await rig.client.list({ state: "failed" })).toEqual([]);
  expect(await rig.client.list({ app: "manual" })).toEqual([]);

  expect((await rig.catalogue()).problems).toMatchObject([
    { app: "bad", file: "towline.yaml", provider: "teams" },
  ]);
  expect(await rig.catalogue("web")).toMatchObject({ apps: [{ name: "web" }], problems: [] });
  expect((await rig.call("GET /api/v1/catalogue?definitions=true", { as: "deployer" })).status).toBe(403);
  expect((await rig.call("GET /metrics", { as: "viewer" })).text).toContain(
    'towline_catalogue_problems{provider="teams"} 1',
  );
  const { lanes } = (await rig.call("GET /api/v1/lanes", { as: "web" })).json;
  expect(lanes).toMatchObject([
    { app: "web", configured: true, origin: { provider: "teams", file: "towline.yaml" } },
  ]);
});

test("deletes an app that is gone once another has its objects, leaves nothing of it, and brings it back", async () => {
  const both = { "old/a.yaml": object("kept"), "old/b.yaml": object("dropped"), "db/a.yaml": object("db") };
  const rig = await served({ "towline.yaml": appsFile({ old: {}, db: {} }), ...both }, { removed: "delete" });
  await Promise.all([rig.reaches("old"), rig.reaches("db")]);
  const before = await rig.live();
  const stays = (why: RegExp) =>
    eventually(async () => {
      const { apps } = await rig.catalogue();
      expect(apps.find(({ name }) => name === "old")).toMatchObject({
        standing: "gone",
        message: expect.stringMatching(why),
      });
    });

  await rig.push({ "towline.yaml": appsFile({}) });
  await stays(/while its provider finds no app/);
  await rig.push({
    "towline.yaml": appsFile({ db: {}, heir: { triggers: [] } }),
    "heir/a.yaml": object("kept"),
  });
  await stays(/until the app heir has deployed ConfigMap/);
  expect(await rig.live()).toEqual(before);

  await rig.push({ "towline.yaml": appsFile({ db: {}, heir: {} }) });
  await eventually(async () =>
    expect((await rig.catalogue()).apps.map(({ name }) => name)).toEqual(["db", "heir"]),
  );
  expect(await rig.live()).toEqual({ db: before.db, kept: before.kept });
  const { redis } = rig.pipeline.backend.store.keyspace;
  expect(await redis.keys(`${rig.prefix}:*old*`)).toEqual([]);
  expect((await rig.client.lanes()).map(({ app }) => app)).toEqual(["db", "heir"]);

  const { revision } = await rig.push({
    "towline.yaml": appsFile({ db: {}, heir: {}, old: {} }),
    "old/a.yaml": null,
  });
  await rig.reaches("old", revision);
});

test("keeps an app whose successor has a typo, or that is suspended, and a deleted app stays so when Redis is lost", async () => {
  const files = { "old/a.yaml": object("old"), "db/a.yaml": object("db"), "mail/a.yaml": object("mail") };
  const rig = await served(
    { "towline.yaml": appsFile({ old: {}, db: {}, mail: {} }), ...files },
    { removed: "delete", every: "1s" },
  );
  await Promise.all(["old", "db", "mail"].map((app) => rig.reaches(app)));
  await rig.run({ app: "db", kind: "suspend" });
  const messages = async () =>
    Object.fromEntries((await rig.catalogue()).apps.map(({ name, message }) => [name, message]));

  const revision = await rig.repository.commit({
    "towline.yaml": appsFile({ mail: {}, renamed: { sorce: { dir: "old" } } }),
  });
  await eventually(async () =>
    expect(await messages()).toMatchObject({
      old: expect.stringMatching(/problem in towline\.yaml/),
      db: expect.stringMatching(/suspended/),
    }),
  );
  await rig.reaches("mail", revision);
  await rig.repository.commit({ "towline.yaml": "apps: [\n" });
  await eventually(async () =>
    expect((await rig.catalogue()).problems).toMatchObject([{ message: expect.stringContaining("YAML") }]),
  );
  await rig.reaches(
    "mail",
    await rig.repository.commit({ "towline.yaml": appsFile({ mail: {}, renamed: { sorce: {} } }) }),
  );
  expect((await rig.run({ app: "mail", kind: "delete" })).state).toBe("succeeded");
  await rig.server.close();

  const anew = await testServer(rig.setup);
  await eventually(async () =>
    expect(await anew.client.list({ app: "mail" })).toMatchObject([{ refused: { gate: "outranked" } }]),
  );
  expect(Object.keys(await rig.live())).toEqual(["db", "old"]);
});

test("a deploy that fetches a commit before it is discovered goes on with that commit's definition", async () => {
  const files = { "web/a.yaml": object("web"), "web/b.yaml": object("extra") };
  const rig = await served({ "towline.yaml": appsFile({ web: {} }), ...files });
  await rig.reaches("web");
  const revision = await rig.repository.commit({
    "towline.yaml": appsFile({ web: { prune: false } }),
    "web/b.yaml": null,
  });
  const { json } = await rig.call("POST /api/v1/deploys", { as: "deployer", body: { app: "web" } });
  await rig.until(json.deploys[0].id);
  await rig.reaches("web", revision);
  expect(await rig.client.list({ state: "failed" })).toEqual([]);
  expect(Object.keys(await rig.live())).toEqual(["extra", "web"]);
});

test("a renamed target takes its objects along, and a suspended successor keeps an app from being deleted", async () => {
  const at = (target: string) => ({ targets: { [target]: { cluster: "sandbox" } } });
  const files = { "web/a.yaml": object("web"), "old/a.yaml": object("moved"), "db/a.yaml": object("db") };
  const rig = await served(
    { "towline.yaml": appsFile({ web: at("one"), old: {}, db: {} }), ...files },
    { removed: "delete", every: "1s" },
  );
  await Promise.all(["web", "old", "db"].map((app) => rig.reaches(app)));
  const before = await rig.live();
  await rig.run({ app: "db", kind: "suspend" });
  await rig.repository.commit({
    "towline.yaml": appsFile({ web: at("two"), db: {} }),
    "db/b.yaml": object("moved"),
  });
  await eventually(async () => {
    expect(await rig.client.lanes("web")).toMatchObject([{ target: "two", latest: { state: "succeeded" } }]);
    expect((await rig.catalogue()).apps[1]).toMatchObject({
      name: "old",
      message: expect.stringContaining("until the app db has deployed"),
    });
  });
  expect(await rig.live()).toEqual(before);
});

test("servers with two configs do not take turns, and nothing is deleted while another provider fails", async () => {
  const rig = await served(
    {
      "towline.yaml": appsFile({ db: {} }),
      "db/a.yaml": object("db"),
      "extra/more.yaml": appsFile({ extra: { source: { dir: "files" } } }),
      "extra/files/a.yaml": object("extra"),
    },
    { removed: "delete", every: "1s" },
  );
  await rig.reaches("db");
  const { teams } = rig.setup.config.discover;
  const serveWith = (discover: object) =>
    testServer({ ...rig.setup, prefix: rig.prefix, stages: [], config: { discover } });
  const wider = await serveWith({
    teams: { ...teams, files: { ...teams.files, paths: ["towline.yaml", "extra/more.yaml"] } },
  });
  await rig.reaches("extra");
  await rig.reaches("extra", await rig.repository.commit({}));
  await rig.reaches("extra", await rig.repository.commit({}));
  expect((await rig.client.list({ app: "extra" })).filter(({ kind }) => kind === "delete")).toEqual([]);

  await Promise.all([wider.server.close(), rig.server.close()]);
  const moved = await serveWith({ teams, heir: { ...teams, files: { ...teams.files, ref: "typo" } } });
  await eventually(async () => {
    const { apps } = (await moved.call("GET /api/v1/catalogue", { as: "viewer" })).json;
    expect(apps[1]).toMatchObject({
      name: "extra",
      message: "It is not deleted while the provider heir fails.",
    });
  });
  expect(Object.keys(await rig.live())).toEqual(["db", "extra"]);
});

test("tries a deploy again that failed for want of a Secret", async () => {
  const installs = [{ substitute: { from: [{ secret: "late" }] } }];
  const rig = await served(
    { "towline.yaml": appsFile({ web: { installs } }), "web/a.yaml": object("web") },
    { every: "1s" },
  );
  await eventually(async () => expect(await rig.client.list({ state: "failed" })).not.toEqual([]));
  const { namespace } = rig;
  await kubectlApply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    { apiVersion: "v1", kind: "Secret", metadata: { name: "late", namespace } },
  );
  await rig.reaches("web");
});

test("does not deploy again and again what an approver has rejected", async () => {
  const rig = await served(
    { "towline.yaml": appsFile({ web: { approval: {} } }), "web/a.yaml": object("web") },
    { every: "1s" },
  );
  const [{ id }] = await eventually(async () => {
    const waiting = await rig.client.list({ state: "waiting" });
    expect(waiting).toMatchObject([{ hold: { on: "approval" } }]);
    return waiting;
  });
  await rig.client.answer(id, "reject", { reason: "Not yet." });
  const discoveries = () => rig.logLines.filter((line) => line.includes('"Discovered"')).length;
  const before = discoveries();
  await eventually(async () => expect(discoveries()).toBeGreaterThan(before + 1));
  expect(await rig.client.list({ app: "web" })).toMatchObject([{ id }]);
});
