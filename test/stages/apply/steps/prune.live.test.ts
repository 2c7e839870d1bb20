import { rename } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { kubectl, kubectlGet } from "../../../support/index.ts";
import {
  actions,
  annotated,
  claim,
  configMap,
  deployment,
  inWave,
  namespace,
  patient,
  service,
  testApp,
  things,
} from "../objects.ts";

const version = (config: string, tag = "1") => [
  configMap(config),
  deployment("web", { tag, container: { envFrom: [{ configMapRef: { name: config } }] } }),
];

describe("pruning", () => {
  it("keeps the old ConfigMap until the new pods are ready", async () => {
    const app = await testApp(patient);
    await app.ship(version("cfg-a"));
    app.keys.wait = { timeout: "1s" };
    const failed = await app.deploy(version("cfg-b", "never-ready"));
    expect(failed.error?.message).toContain(
      `Deployment ${app.namespace}/web (objects.yaml:3) is not ready after 1s`,
    );
    expect(actions(failed)).toEqual({ "ConfigMap/cfg-b": "created", "Deployment/web": "updated" });
    expect(await app.get("configmap/cfg-a")).not.toBeNull();
    app.keys.wait = patient.wait;
    expect(actions(await app.ship(version("cfg-b")))["ConfigMap/cfg-a"]).toBe("pruned");
    expect(await app.get("configmap/cfg-a")).toBeNull();
    expect(Object.keys((await app.inventory()).objects)).toHaveLength(2);
  });

  it("hands the wait and the prune to a newer deploy that has nothing to write", async () => {
    const app = await testApp(patient);
    await app.ship(version("cfg-a"));
    const older = await app.submit(version("cfg-b", "never-ready"));
    await app.pipeline.until(older.id, ({ state }) => state === "waiting");
    const newer = await app.submit();
    expect((await app.pipeline.until(newer.id, ({ state }) => state === "waiting")).waitingFor).toContain(
      "Deployment",
    );
    expect(await app.get("configmap/cfg-a")).not.toBeNull();
    expect(actions(await app.ship(undefined, { wait: false }))).toEqual({
      "ConfigMap/cfg-a": "pruned",
      "ConfigMap/cfg-b": "unchanged",
      "Deployment/web": "unchanged",
    });
  });

  it("goes in reverse order, and keeps what holds data or is annotated", async () => {
    const app = await testApp();
    await app.ship([
      namespace(app.namespace),
      claim("data"),
      annotated(claim("scratch"), { "towline.dev/prune": "enabled" }),
      annotated(configMap("disabled"), { "towline.dev/prune": "disabled" }),
      annotated(configMap("helm"), { "helm.sh/resource-policy": "keep" }),
      annotated(configMap("flux"), { "kustomize.toolkit.fluxcd.io/prune": "disabled" }),
      annotated(configMap("kluctl"), { "kluctl.io/skip-delete": "true" }),
      configMap("saved"),
      deployment("web"),
      inWave(-1, service("early")),
    ]);
    await app.kubectl(["annotate", "configmap/saved", "towline.dev/prune=disabled"]);
    const log = await app.audit();
    const deploy = await app.ship([configMap("new")]);
    expect((await log.writes()).filter(({ verb }) => verb === "delete").map(({ name }) => name)).toEqual([
      "web",
      "scratch",
      "early",
    ]);
    const kept = deploy.objects.filter(({ action }) => action === "kept").map(({ name }) => name);
    expect(kept.sort()).toEqual(
      [app.namespace, "data", "disabled", "helm", "flux", "kluctl", "saved"].sort(),
    );
  });

  it("keeps a Namespace or CRD that would take the app's other objects with it", async () => {
    const app = await testApp();
    const { crd, thing } = things();
    const enabled = { "towline.dev/prune": "enabled" };
    await app.ship([annotated(namespace(app.namespace), enabled), annotated(crd(), enabled), thing("one")]);
    expect(Object.values(actions(await app.ship([thing("one")])))).toEqual(["unchanged", "kept", "kept"]);
  });

  it("does not let --force delete an object that was saved by hand", async () => {
    const app = await testApp();
    const frozen = (a: string) => [{ ...configMap("frozen", { a }), immutable: true }];
    await app.ship(frozen("1"));
    await app.kubectl(["annotate", "configmap/frozen", "towline.dev/prune=disabled"]);
    expect((await app.deploy(frozen("2"), { force: true })).error?.message).toContain("annotated to be kept");
  });

  it("does not take a new API version for a new object", async () => {
    const app = await testApp();
    const { name, crd, thing } = things();
    await app.ship([crd({ versions: ["v1beta1"] }), thing("one", { size: 1 }, "v1beta1")]);
    const { uid } = (await app.get(`${name}/one`)).metadata;
    await app.ship([crd({ versions: ["v1beta1", "v1"] }), thing("one")]);
    expect((await app.get(`${name}/one`)).metadata.uid).toBe(uid);
  });

  it("refuses an empty render unless it is allowed", async () => {
    const app = await testApp();
    await app.ship([configMap("a")]);
    const empty = [{ apiVersion: "v1", kind: "List", items: [] }];
    expect((await app.deploy(empty)).error?.message).toContain("deploy with --allow-empty");
    expect(await app.get("configmap/a")).not.toBeNull();
    expect(actions(await app.ship(empty, { allowEmpty: true }))).toEqual({ "ConfigMap/a": "pruned" });
  });

  it("refuses a directory whose last manifest is gone, unless that is allowed", async () => {
    const app = await testApp();
    await app.ship([configMap("a")]);
    await rename(join(app.dir, "objects.yaml"), join(app.dir, ".gitkeep"));
    expect(actions(await app.ship(undefined, { allowEmpty: true }))).toEqual({ "ConfigMap/a": "pruned" });
    expect((await app.deploy()).error?.message).toContain("holds no .yaml, .yml or .json file");
  });

  it("leaves objects listed under prune: false, for a later deploy to prune", async () => {
    const app = await testApp({ prune: false });
    await app.ship([configMap("a"), configMap("b")]);
    expect(actions(await app.ship([configMap("a")]))["ConfigMap/b"]).toBe("kept");
    app.keys.prune = true;
    expect(actions(await app.ship())["ConfigMap/b"]).toBe("pruned");
  });
});

describe("the inventory", () => {
  it("cannot be overwritten by an object of the app", async () => {
    const app = await testApp();
    const deploy = await app.deploy([configMap(`towline.${app.name}.sandbox`)]);
    expect(deploy.error?.message).toContain("Towline keeps an inventory under this name");
  });

  it("still prunes after Redis is wiped, and holds a suspension", async () => {
    const app = await testApp();
    await app.ship([configMap("a"), configMap("b")]);
    await app.ship(undefined, { kind: "suspend", reason: "incident" });
    const later = await app.wiped();
    expect((await later.deploy([configMap("a")])).error?.message).toMatch(/suspended by test .*\(incident\)/);
    expect((await later.pipeline.client.lanes(app.name))[0]?.suspension?.suspended).toBe(true);
    expect(actions(await later.ship(undefined, { resume: true }))["ConfigMap/b"]).toBe("pruned");
    await (await app.wiped()).ship();
  });

  it("holds a rollback after Redis is wiped", async () => {
    const app = await testApp();
    await app.ship([configMap("a")]);
    await app.ship([configMap("b")]);
    expect(actions(await app.ship(undefined, { kind: "rollback" }))).toEqual({
      "ConfigMap/a": "created",
      "ConfigMap/b": "pruned",
    });
    expect((await (await app.wiped()).deploy()).error?.message).toContain("rolled back");
  });

  it.each([false, true])("moves with the app's namespace (Redis wiped: %s)", async (wiped) => {
    const before = await testApp();
    const role = {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: before.name },
    };
    await before.ship([configMap("a"), role]);
    const { uid } = (await kubectlGet("clusterrole", before.name)).metadata;
    const app = wiped ? await before.wiped() : before;
    app.keys.namespace = `${before.namespace}-2`;
    if (wiped) expect((await app.deploy()).error.message).toMatch(/belongs to .* deploy with --move/i);
    expect((await app.ship({}, { move: wiped })).warnings.join()).toContain(
      `moves from namespace ${before.namespace} to`,
    );
    expect(await kubectl(["get", "configmaps", "-n", before.namespace, "-o=name"])).not.toMatch(
      /\/a$|towline/m,
    );
    expect((await kubectlGet("clusterrole", before.name)).metadata.uid).toBe(uid);
    expect(Object.keys((await app.inventory()).objects).sort()).toEqual([
      `/ConfigMap/${app.keys.namespace}/a`,
      `rbac.authorization.k8s.io/ClusterRole//${app.name}`,
    ]);
  });

  it("does not take another team's app of the same name for one that has moved", async () => {
    const ours = await testApp();
    await ours.ship([configMap("a")]);
    const theirs = await testApp({ namespace: `${ours.namespace}-2` }, ours.name);
    expect(actions(await theirs.ship([configMap("a")]))).toEqual({ "ConfigMap/a": "created" });
    expect(await ours.get("configmap/a")).not.toBeNull();
  });
});

describe("delete", () => {
  it("lets a custom resource go before the workloads, keeps data, and leaves a record of the deletion", async () => {
    const app = await testApp(patient);
    const { name, crd, thing } = things();
    const held = { ...thing("one"), metadata: { name: "one", finalizers: ["example.test/hold"] } };
    await app.ship([crd(), held, deployment("operator"), claim("data")], { wait: false });
    const { id } = await app.submit(undefined, { kind: "delete" });
    expect((await app.pipeline.until(id, ({ state }) => state === "waiting")).waitingFor).toContain("Thing");
    expect(await app.get("deployment/operator")).not.toBeNull();
    await app.kubectl(["patch", `${name}/one`, "--type=merge", "-p", '{"metadata":{"finalizers":null}}']);
    expect(Object.values(actions(await app.pipeline.until(id)))).toEqual([
      "pruned",
      "pruned",
      "kept",
      "kept",
    ]);
    expect(await app.inventory()).toMatchObject({ deleted: { by: "test" }, writer: { finished: true } });
    expect((await app.inventory()).objects).toEqual({});
  });

  it("lasts until the last object is gone", async () => {
    const app = await testApp(patient);
    await app.ship([{ ...configMap("a"), metadata: { name: "a", finalizers: ["example.test/hold"] } }]);
    const { id } = await app.submit(undefined, { kind: "delete" });
    const waiting = await app.pipeline.until(id, ({ state }) => state === "waiting");
    expect(waiting.waitingFor).toBe(`ConfigMap ${app.namespace}/a to be deleted`);
    await app.kubectl(["patch", "configmap/a", "--type=merge", "-p", '{"metadata":{"finalizers":null}}']);
    expect((await app.pipeline.until(id)).state).toBe("succeeded");
  });

  it("needs no source, config or Redis, and refuses to guess between targets", async () => {
    const app = await testApp();
    await app.ship([configMap("a")]);
    const [spec] = (await app.request()).specs ?? [];
    const { pipeline } = await app.wiped();
    const bare = { ...spec, source: undefined, installs: [], target: "laptop", implicitTarget: true };
    const remove = () => pipeline.run({ app: app.name, kind: "delete", specs: [bare] });

    const second = { ...(await app.request([configMap("b")])), specs: [{ ...spec, target: "second" }] };
    await app.pipeline.run(second);
    expect((await remove()).error?.message).toContain("several targets: sandbox, second");
    await app.pipeline.run({ ...second, kind: "delete" });
    expect(actions(await remove())).toEqual({ "ConfigMap/a": "pruned" });
    expect((await remove()).error?.message).toContain(`Nothing of ${app.name} is deployed in namespace`);
  });
});
