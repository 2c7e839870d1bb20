import { expect, test } from "vitest";
import type { Deploy } from "../../../../src/model/deploy.ts";
import { chartApp, chartYaml, helm, helmRuns, showing, succeeded } from "../../../support/charts.ts";
import {
  audit,
  createNamespace,
  kubectl,
  kubectlApply,
  kubectlGet,
  limitedKubeconfig,
  writeFiles,
} from "../../../support/index.ts";
import { type PipelineSetup, testPipeline } from "../../../support/pipeline.ts";

const files = {
  "Chart.yaml": chartYaml(),
  "values.yaml": "tag: one",
  "templates/job.yaml": `apiVersion: batch/v1
kind: Job
metadata: {name: "migrate-{{ .Release.Revision }}"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: run, image: "task:{{ .Values.tag }}", resources: {requests: {cpu: "0.01"}}}]
`,
};
type App = Awaited<ReturnType<typeof chartApp>>;

const changes = ({ objects }: Deploy) =>
  objects.filter(({ action }) => action !== "unchanged").map(({ name, action }) => `${name} ${action}`);
const inventoryName = ({ name }: App) => `towline.${name}.sandbox`;
const inventoryOf = async (app: App) =>
  JSON.parse((await kubectlGet("configmap", inventoryName(app), "-n", app.namespace)).data["inventory.json"]);

/** Leaves the app as the first release of format 1 would have deployed it, and gives that inventory. */
async function uncount(app: App) {
  const { charts: _, ...uncounted } = await inventoryOf(app);
  const patch = JSON.stringify({ data: { "inventory.json": JSON.stringify(uncounted) } });
  await kubectl(["patch", "configmap", inventoryName(app), "-n", app.namespace, "-p", patch]);
  await kubectl(["delete", "secret", `${inventoryName(app)}.charts`, "-n", app.namespace]);
  return uncounted;
}

async function quickApp(setup?: PipelineSetup) {
  const app = await chartApp({}, setup);
  app.keys.wait = false;
  return app;
}

/** Deploys from a machine that has never seen the app. */
async function afresh(app: App, ...args: Parameters<App["deploy"]>) {
  const fresh = await (await testPipeline()).app(app.keys, app.name, app.dir);
  return succeeded(await fresh.deploy(...args));
}

test("the revision rises with the chart or the values, in subcharts too, and with nothing else", async () => {
  const app = await quickApp();
  const subchart = {
    "charts/z/Chart.yaml": chartYaml("z"),
    "charts/z/templates/z/z/z.yaml": showing({
      next: "add1 .Release.Revision",
      isTwo: "eq .Release.Revision 2",
    }),
  };
  expect(changes(await app.ship({ ...files, ...subchart }))).toContain("migrate-1 created");
  app.options.values = { tag: "two", password: "tulip-4471" };
  const upgrade = ["migrate-1 pruned", "migrate-2 created", "shown updated"];
  expect(changes(await app.ship({}, { kind: "diff" })).sort()).toEqual(upgrade);
  expect(changes(await app.ship()).sort()).toEqual(upgrade);
  expect((await kubectlGet("configmap", "shown", "-n", app.namespace)).data).toEqual({
    next: "3",
    isTwo: "true",
  });

  const [runs, log] = [helmRuns(), await audit({ namespace: app.namespace, userAgent: "towline" })];
  await app.ship();
  expect([runs(), await log.writes()]).toEqual([0, []]);
  app.options.values = { password: "tulip-4471", tag: "two" };
  expect(changes(await afresh(app))).toEqual([]);
  app.options.values = { tag: "two", password: "tulip-4472" };
  expect(changes(await afresh(app))).toContain("migrate-3 created");
  expect(changes(await app.ship({ "Chart.yaml": chartYaml("web", "1.0.1") }))).toContain("migrate-4 created");

  await app.ship({}, { kind: "delete" });
  expect((await kubectlGet("secrets", "-n", app.namespace)).items).toEqual([]);
  expect(changes(await app.ship())).toContain("migrate-1 created");
});

test("the inventory's digest says nothing of the values without the lane's Secret", async () => {
  const apps = [await quickApp(), await quickApp()];
  await Promise.all(apps.map((app) => app.ship(files)));
  const digests = await Promise.all(
    apps.map(async (app) => (await inventoryOf(app)).charts[app.name].running.inputs.split(":")[1]),
  );
  expect(new Set(digests).size).toBe(2);
});

test("undoing a change that failed brings back the last release's number", async () => {
  const app = await chartApp();
  await app.ship(files);
  app.options.values = { tag: "crash-1" };
  expect((await app.deploy()).state).toBe("failed");
  app.options.values = {};
  expect(changes(await app.ship())).toEqual(["migrate-2 pruned"]);
});

test("a failed deploy uses up its number, and what was rolled back renders as it did", async () => {
  const app = await chartApp();
  await app.ship(files);
  app.options.values = { tag: "crash-1" };
  const failed = await app.deploy();
  expect([failed.state, changes(failed)]).toEqual(["failed", ["migrate-2 created"]]);
  await app.ship({}, { kind: "rollback", wait: false });
  expect(await app.render()).toEqual(await app.pipeline.client.objects(failed.id));

  app.options.values = {};
  expect(changes(await app.ship({}, { resume: true }))).toEqual([]);
  app.options.values = { tag: "mended" };
  expect(changes(await app.ship({}, { wait: false }))).toEqual(["migrate-3 created", "migrate-1 pruned"]);
});

test.each([
  ["its Redis", (app: App) => app.ship()],
  ["a fresh machine", afresh],
])("an app from before revisions were counted stays as it is until it changes, on %s", async (_, deploy) => {
  const app = await quickApp();
  await app.ship(files);
  const uncounted = await uncount(app);

  expect(changes(await deploy(app))).toEqual([]);
  expect(await inventoryOf(app)).toEqual(uncounted);
  app.options.values = { tag: "two" };
  expect(changes(await deploy(app))).toEqual(["migrate-2 created", "migrate-1 pruned"]);
});

test("an app from before revisions were counted is at 1 again when its first change fails and is undone", async () => {
  const app = await chartApp();
  await app.ship(files);
  await uncount(app);
  app.options.values = { tag: "crash-1" };
  expect(changes(await app.deploy())).toEqual(["migrate-2 created"]);
  app.options.values = {};
  expect(changes(await app.ship())).toEqual(["migrate-2 pruned"]);
});

test("without a digest to go by, a machine does not take its own last deploy for what runs", async () => {
  const app = await quickApp();
  await app.ship(files);
  const loseKey = () => kubectl(["delete", "secret", `${inventoryName(app)}.charts`, "-n", app.namespace]);
  await loseKey();
  app.options.values = { tag: "two" };
  expect(changes(await afresh(app))).toContain("migrate-2 created");
  await loseKey();
  expect(changes(await app.ship())).toEqual([]);
});

test("a cluster that refuses the lane's Secret costs a warning, and not the deploy", async () => {
  const app = await quickApp();
  app.keys.namespace = await createNamespace();
  await kubectlApply({
    apiVersion: "v1",
    kind: "Secret",
    type: "towline.dev/charts.v1",
    metadata: { name: `${inventoryName(app)}.charts`, namespace: app.keys.namespace },
    immutable: true,
    stringData: { "charts.json": '{"values":{}}' },
  });
  const shipped = await app.ship(files);
  expect(changes(shipped)).toEqual(["migrate-1 created"]);
  expect(shipped.warnings).toEqual([expect.stringContaining("Since the cluster refuses Towline's Secret")]);
});

test("credentials without rights to Secrets count too, with a warning", async () => {
  const namespace = await createNamespace();
  const rules = [{ apiGroups: ["", "batch"], resources: ["configmaps", "jobs"], verbs: ["*"] }];
  const { kubeconfig } = await limitedKubeconfig(namespace, rules);
  const app = await quickApp({ config: { clusters: { sandbox: { kubeconfig } } } });
  app.keys.namespace = namespace;
  expect((await app.ship(files)).warnings).toEqual([
    expect.stringContaining("Whether Helm has installed"),
    expect.stringContaining("should raise .Release.Revision"),
  ]);
  app.options.values = { unused: 1 };
  expect(changes(await app.ship())).toEqual(["migrate-2 created", "migrate-1 pruned"]);
  await app.ship({}, { kind: "delete" });
});

test("a takeover goes on from Helm's number, and runs no Job again unless something has changed", async () => {
  const app = await quickApp();
  const hook = (event: string) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${event}, annotations: {helm.sh/hook: ${event}}}\ndata:\n  script: |\n    run\n`;
  await writeFiles(app.dir, {
    ...files,
    "templates/hooks.yaml": `${hook("pre-delete")}---\n${hook("test")}`,
    "templates/script.yaml":
      "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: script}\ndata:\n  script: |\n    run",
  });
  const upgrade = ["upgrade", "--install", app.name, app.dir, "-n", app.namespace, "--create-namespace"];
  await helm(upgrade);
  await helm([...upgrade, "--set=tag=two"]);
  const job = () => kubectlGet("job", "migrate-2", "-n", app.namespace);
  const { uid } = (await job()).metadata;

  app.options.values = { tag: "three" };
  expect(changes(await app.ship({}, { kind: "diff" }))).toContain("migrate-3 created");
  app.options.values = { tag: "two" };
  expect(changes(await app.ship()).join()).not.toMatch(/created|pruned/);
  expect((await job()).metadata.uid).toBe(uid);
  app.options.values = { tag: "three" };
  expect(changes(await afresh(app))).toEqual(["migrate-3 created", "migrate-2 pruned"]);
});
