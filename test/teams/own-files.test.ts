import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { AppBuilder } from "../../src/apps/build.ts";
import { reconcile } from "../../src/apps/reconcile.ts";
import type { Config } from "../../src/config/config.ts";
import { loadConfig, parseConfig } from "../../src/config/load.ts";
import { currentLimits } from "../../src/pipeline/catalogue/limits.ts";
import { mergeContents, setAside } from "../../src/pipeline/catalogue/merge.ts";
import { tempDirectory } from "../support/files.ts";

const git = "https://git.example.com/shop/apps.git";
const source = { git };
const clusters = { staging: {}, production: {} };
const approval = { by: ["release"], count: 1 };
const teams = {
  shop: { apps: ["shop-*"], files: ["shop/*"], approval: { ...approval, clusters: ["production"] } },
  bank: { apps: ["bank-*"] },
};
const rollout = { steps: [{ targets: ["staging*"] }, { targets: ["production"] }] };

function configWith(entry: object = {}, more: object = {}) {
  const discover = { shop: { files: { git }, team: "shop", ...entry }, other: { files: { git } } };
  return parseConfig({ clusters, teams, discover, ...more }, "/");
}

/** What a provider lists after finding these apps, and with a problem for each of `broken`. */
function discovered(
  config: Config,
  name: string,
  apps: object,
  { before = undefined, broken = [] as string[] } = {},
) {
  const provider = config.discover.get(name);
  const found = Object.entries(apps).map(([app, { within, ...keys }]) => ({
    ...{ name: app, origin: { file: "towline.yaml" }, within },
    keys: { source, ...keys },
  }));
  const problems = broken.map((app) => ({ app, file: "towline.yaml", message: "broken" }));
  const last = before ?? { listings: new Map(), report: { problems: [] } };
  const builder = new AppBuilder(provider, config);
  const { listings, problems: reported } = reconcile(
    provider,
    { apps: found, problems },
    { builder, before: last, now: 1 },
  );
  return { listings, began: 1, report: { problems: reported, follows: [] } };
}

async function withFiles(files: Record<string, object>, main: object = {}) {
  const texts = Object.entries(files).map(([file, apps]) => [file, stringify({ apps })]);
  const directory = await tempDirectory({
    ...Object.fromEntries(texts),
    "towline.yaml": stringify({ clusters, teams, include: ["*/*.yaml"], ...main }),
  });
  return loadConfig(join(directory, "towline.yaml"));
}

test.each([
  [{}, { targets: { staging: { cluster: "production" } } }, "has the name of another cluster"],
  [
    { rollout },
    { targets: { staging: {}, production: {}, fast: { cluster: "production" } } },
    "outside its step",
  ],
  [{ rollout }, { targets: { staging2: { cluster: "production" }, production: {} } }, "outside its step"],
  [{ rollout }, { cluster: "production", rollout: { steps: [{ targets: ["*"] }] } }, "matches no target"],
  [
    { targets: { staging: {}, production: { approval } } },
    { cluster: "production" },
    "staging on cluster staging",
  ],
])("under the entry's app %j, a team's file cannot say %j", (app, keys, message) => {
  const { listings, report } = discovered(configWith({ app }), "shop", { "shop-web": keys });
  expect(report.problems).toMatchObject([{ message: expect.stringContaining(message) }]);
  expect(listings.size).toBe(0);
});

test("the team's approval goes by the cluster, whatever the app and its targets are named or say", () => {
  const targets = { staging: {}, fast: { cluster: "production", approval: false } };
  const { listings } = discovered(configWith(), "shop", { web: { targets, approval: false } });
  expect(listings.get("web")?.specs.map((spec) => spec.approval)).toEqual([undefined, approval]);
});

test("a broken file does not keep a team's app from what the main config has added since", () => {
  const before = discovered(configWith(), "shop", { web: { cluster: "production" } });
  const barred = (config: Config) =>
    discovered(config, "shop", {}, { before, broken: ["web"] }).listings.get("web")?.specs[0]?.barred;
  expect(barred(configWith())).toBeUndefined();
  expect(barred(configWith({ app: { approval } }))).toContain("the main config has changed");
  expect(barred(configWith({}, { teams: { shop: { approval: { count: 2 } } } }))).toBeDefined();
});

test("a team's provider takes no name of another team's, nor one that is or was another provider's", () => {
  const config = configWith({ cluster: "staging" });
  const own = discovered(config, "shop", { "bank-web": {}, dns: {}, old: {}, free: {} });
  expect(own.report.problems).toMatchObject([
    { app: "bank-web", message: expect.stringContaining("another team") },
  ]);
  const staging = { cluster: "staging" };
  const first = discovered(config, "other", { dns: staging, old: staging });
  const other = discovered(config, "other", { dns: staging }, { before: first });
  const { apps, problems } = mergeContents(config, new Map(Object.entries({ shop: own, other })));
  expect([...apps].map(([name, [spec]]) => [name, spec?.provider])).toEqual([
    ["dns", "other"],
    ["free", "shop"],
  ]);
  expect(problems.map(({ app }) => app)).toEqual(["bank-web", "dns", "old"]);
});

test("a team is not told the names of other apps", () => {
  const config = configWith({ cluster: "staging" }, { apps: { "secret-project": { source } } });
  const own = discovered(config, "shop", { web: { dependsOn: ["secret"] } });
  const { problems } = mergeContents(
    config,
    new Map(Object.entries({ shop: own, other: discovered(config, "other", {}) })),
  );
  expect(problems).toMatchObject([{ message: expect.stringMatching(/unknown app "secret"\.$/) }]);
});

test("a team's included file defines only its own apps, reads nothing of a worker's, and keeps its approval", async () => {
  const app = { source, cluster: "production", approval: false };
  const installs = [{ helm: { valuesFrom: [{ env: "TOKEN" }] } }];
  const config = await withFiles({
    "bank/apps.yaml": { "bank-web": app },
    "shop/a.yaml": { "bank-web": app },
    "shop/b.yaml": { free: app },
    "shop/c.yaml": { "shop-env": { ...app, installs }, "shop-web": app },
  });
  expect([...config.apps.keys()]).toEqual(["bank-web", "shop-web"]);
  expect(config.own.problems.map(({ message }) => message)).toEqual([
    expect.stringContaining("bank-web is outside the apps of the team shop"),
    expect.stringContaining("free is outside"),
    expect.stringContaining("cannot read a worker's disk or environment"),
  ]);
  expect(config.apps.get("shop-web")?.[0]?.approval).toEqual(approval);
  const specs = config.apps.get("bank-web");
  expect(
    setAside(config, "shop-env", { specs, origin: { file: "shop/c.yaml" } })?.specs[0]?.approval,
  ).toEqual(approval);
});

test("an included file cannot send a team's app to the kubeconfig's context, which may be any cluster", async () => {
  const config = await withFiles({ "misc/a.yaml": { "shop-web": { source }, free: { source } } });
  expect([...config.apps.keys()]).toEqual(["free"]);
  expect(config.own.problems).toMatchObject([{ message: expect.stringContaining("needs a cluster") }]);
});

test("what an included file defined before it became a team's is not deployed as it was", async () => {
  const app = { source, cluster: "production" };
  const files = {
    "shop/a.yaml": { free: app, "shop-web": app },
    "shop/b.yaml": { "shop-env": { ...app, installs: [{ helm: { valuesFrom: [{ env: "TOKEN" }] } }] } },
  };
  const [before, now] = [await withFiles(files, { teams: {} }), await withFiles(files)];
  const barred = (name: string) => {
    const origin = { file: before.own.definitions.get(name)?.included };
    return setAside(now, name, { specs: before.apps.get(name), origin })?.specs.map((spec) => spec.barred);
  };
  expect(barred("free")).toEqual([expect.stringContaining("outside the apps of the team shop")]);
  expect(barred("shop-env")).toEqual([expect.stringContaining("cannot read a worker's")]);
  expect(barred("shop-web")).toEqual([undefined]);
});

test("a team's files miss no file that include reads", async () => {
  const hidden = await withFiles({ "shop/.a.yaml": { free: { source } } }, { include: ["shop/.a.yaml"] });
  expect(hidden.apps.size).toBe(0);
  for (const glob of ["shop/*.{yaml,yml}", "@(shop|mail)/*", "/etc/towline/shop/*"])
    expect(() => configWith({}, { teams: { shop: { files: [glob] } } })).toThrow("teams.shop.files");
});

test("an app named discovery does not take the limits off a discovery's readings", async () => {
  const config = configWith({}, { apps: { discovery: { source } } });
  const { entries } = mergeContents(config);
  const catalogue = { entry: async (app: string) => entries.get(app) };
  const limits = [{ name: "the project shop", sources: [git] }];
  expect(
    await currentLimits({ app: "discovery", limits }, { config, catalogue }, { kind: "browse" }),
  ).toEqual(limits);
});

test("a spec can only add to the limits that the config and the catalogue give now", async () => {
  const sopsKeys = { any: { age: "a" }, named: { age: "a" }, listing: { age: "a", apps: ["*-web"] } };
  const config = configWith({ cluster: "staging", app: { decrypt: "named" } }, { sopsKeys });
  const listed = {
    shop: discovered(config, "shop", { "my-web": {}, "shop-web": {} }),
    other: discovered(config, "other", { child: { cluster: "staging", within: ["bank-root"] } }),
  };
  const { entries, apps } = mergeContents(config, new Map(Object.entries(listed)));
  const catalogue = { entry: async (app: string) => entries.get(app) };
  const limitsOf = (app: string, changes: object = {}, now = config) =>
    currentLimits(
      { ...apps.get(app)?.[0], provider: undefined, teams: undefined, ...changes },
      { config: now, catalogue },
    );
  expect(await limitsOf("my-web", { target: "new" })).toMatchObject([
    { name: "the team shop", sopsKeys: ["named"] },
  ]);
  expect(await limitsOf("shop-web")).toMatchObject([{ sopsKeys: ["named", "listing"] }]);
  for (const kind of ["browse", "nested"] as const) {
    const sent = currentLimits({ app: "my-web" }, { config, catalogue }, { kind, ownSpec: true });
    expect(await sent).toMatchObject([{ name: "the team shop" }]);
  }
  expect(await limitsOf("child")).toMatchObject([{ name: "the team bank" }]);
  await expect(limitsOf("my-web", {}, parseConfig({}, "/"))).rejects.toThrow(
    "which this process's config lacks",
  );
});

test("an entry's team must exist", () => {
  expect(() => configWith({ team: "shpo" })).toThrow(
    'discover.shop.team: unknown team "shpo". Did you mean "shop"?',
  );
});
