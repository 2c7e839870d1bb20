import { expect, test } from "vitest";
import type { Deploy } from "../../../../src/model/deploy.ts";
import { chartApp, chartYaml, helm, showing, succeeded } from "../../../support/charts.ts";
import { kubectl, kubectlGet, writeFiles } from "../../../support/index.ts";
import { testPipeline } from "../../../support/pipeline.ts";

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
`;
const hook = (event: string, tag = "1") => `apiVersion: v1
kind: Pod
metadata: {name: ${event}, annotations: {helm.sh/hook: ${event}}}
spec: {restartPolicy: Never, containers: [{name: main, image: "task:${tag}"}]}
`;
const kept =
  "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}";
const actions = ({ objects }: Deploy) =>
  Object.fromEntries(objects.map(({ name, action }) => [name, action]));

/** A release that Helm installed, whose chart has lost a field and two objects since. */
async function released() {
  const app = await chartApp();
  await writeFiles(app.dir, {
    "Chart.yaml": chartYaml(),
    "templates/web.yaml": deployment,
    "templates/shown.yaml": showing({ upgrade: ".Release.IsUpgrade", stale: "1" }),
    "templates/dropped.yaml": `${showing({ a: "1" }, "dropped")}---\n${kept}`,
  });
  await helm(["install", app.name, app.dir, "-n", app.namespace, "--create-namespace"]);
  await writeFiles(app.dir, {
    "templates/shown.yaml": showing({ upgrade: ".Release.IsUpgrade" }),
    "templates/dropped.yaml": null,
    "templates/hooks.yaml": `${hook("pre-install")}---\n${hook("post-upgrade")}`,
  });
  return { app, get: (...names: string[]) => kubectlGet(...names, "-n", app.namespace) };
}

test("a release is upgraded in place, loses its stale fields and objects, and is then Towline's", async () => {
  const { app, get } = await released();
  const before = await get("deployment", "web");
  const expected = { web: "updated", shown: "updated", dropped: "pruned", kept: "kept" };
  expect(actions(await app.ship({}, { kind: "diff" }))).toEqual(expected);

  const deploy = await app.ship();
  expect(actions(deploy)).toEqual(expected);
  expect(deploy.hooks).toMatchObject([{ name: "post-upgrade" }]);
  expect(deploy.warnings).toEqual([expect.stringContaining("takes over the Helm release")]);
  expect((await get("configmap", "shown")).data).toEqual({ upgrade: "true" });
  const after = await get("deployment", "web", "--show-managed-fields");
  expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
  expect(JSON.stringify(after.metadata)).not.toMatch(/helm/i);
  expect((await get("replicasets")).items).toHaveLength(1);
  expect(await app.ship()).toMatchObject({
    warnings: [],
    objects: [{ action: "unchanged" }, { action: "unchanged" }],
  });

  // Helm's record is still there, but no longer stands for anything that runs.
  await app.ship({}, { kind: "delete" });
  expect((await app.ship()).hooks).toMatchObject([{ name: "pre-install" }]);
});

test("a takeover that fails halfway is finished by the next deploy, which spares what has changed hands", async () => {
  const { app, get } = await released();
  expect((await app.deploy({ "templates/hooks.yaml": hook("post-upgrade", "crash") })).state).toBe("failed");
  await kubectl([
    "annotate",
    "configmap",
    "kept",
    "-n",
    app.namespace,
    "--overwrite",
    "helm.sh/resource-policy-",
    "meta.helm.sh/release-name=other",
  ]);
  const deploy = await app.ship({ "templates/hooks.yaml": hook("pre-install") });
  expect([actions(deploy), deploy.hooks ?? []]).toMatchObject([{ dropped: "pruned", kept: "kept" }, []]);
  expect((await get("configmap", "shown")).data).toEqual({ upgrade: "true" });
});

test("a release whose install failed is taken over too, with a warning of the values that it loses", async () => {
  const app = await chartApp({ values: { db: { size: 1 } }, set: { "ui.title": "new" } });
  await writeFiles(app.dir, {
    "Chart.yaml": chartYaml(),
    "templates/shown.yaml": showing({ upgrade: ".Release.IsUpgrade" }),
    "templates/dropped.yaml": `${showing({ a: "1" }, "dropped")}---\n${showing({ a: "1" }, "Invalid")}`,
  });
  const set = "--set=db.size=2,db.password=tulip-4471,ui.title=old,cache=true";
  const install = helm(["install", app.name, app.dir, "-n", app.namespace, "--create-namespace", set]);
  await expect(install).rejects.toThrow("INSTALLATION FAILED");

  const deploy = await app.ship({ "templates/dropped.yaml": null });
  expect(actions(deploy)).toEqual({ shown: "updated", dropped: "pruned" });
  expect((await kubectlGet("configmap", "shown", "-n", app.namespace)).data).toEqual({ upgrade: "true" });
  expect(deploy.warnings).toEqual([
    expect.stringContaining("the chart's defaults replace them: cache, db.password. "),
    expect.stringContaining("takes over the Helm release"),
  ]);
  expect((await app.ship()).warnings).toEqual([]);
});

test("a release's values are reused for good, also once Helm's records are gone, until they are reset", async () => {
  const app = await chartApp({ values: { db: { size: 1 } } });
  await writeFiles(app.dir, {
    "Chart.yaml": chartYaml(),
    "templates/shown.yaml": showing({ values: "toJson .Values" }),
  });
  const set = "--set=db.size=2,db.password=tulip-4471";
  await helm(["install", app.name, app.dir, "-n", app.namespace, "--create-namespace", set]);
  const values = async (namespace = app.namespace) =>
    JSON.parse((await kubectlGet("configmap", "shown", "-n", namespace)).data.values);
  const secrets = (namespace = app.namespace) => kubectl(["get", "secrets", "-n", namespace, "-o=name"]);

  const both = { reuseValues: true, removeHelmRecords: true };
  expect((await app.deploy({ "templates/hook.yaml": hook("post-upgrade", "crash") }, both)).state).toBe(
    "failed",
  );
  expect(await secrets()).toContain("sh.helm.release");
  const deploy = await app.ship({ "templates/hook.yaml": null }, both);
  expect(await secrets()).toBe(`secret/towline.${app.name}.sandbox.charts`);
  expect(await values()).toEqual({ db: { size: 1, password: "tulip-4471" } });

  app.options.values = { db: { size: 3 } };
  const fresh = await (await testPipeline()).app(app.keys, app.name, app.dir);
  const diff = succeeded(await fresh.deploy({}, { kind: "diff" }));
  const inventory = await kubectlGet("configmap", `towline.${app.name}.sandbox`, "-n", app.namespace);
  expect(JSON.stringify([deploy, diff, inventory])).not.toContain("tulip-4471");
  const moved = `${app.namespace}-b`;
  app.keys.namespace = moved;
  succeeded(await (await (await testPipeline()).app(app.keys, app.name, app.dir)).deploy({}, { move: true }));
  expect([await values(moved), await secrets()]).toEqual([{ db: { size: 3, password: "tulip-4471" } }, ""]);

  await kubectl(["delete", "secret", `towline.${app.name}.sandbox.charts`, "-n", moved]);
  expect(await app.failure()).toMatch(/reuses are missing from Secret .*--reset-values/);
  await app.ship({}, { resetValues: true });
  expect((await app.ship()).warnings).toEqual([]);
  expect(await values(moved)).toEqual({ db: { size: 3 } });
  expect((await app.ship({}, { reuseValues: true })).warnings).toEqual([
    expect.stringContaining("so no values are reused"),
  ]);
});
