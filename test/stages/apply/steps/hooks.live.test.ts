import { describe, expect, it } from "vitest";
import {
  actions,
  annotated,
  configMap,
  deployment,
  hooks,
  inWave,
  job,
  ofTheApp,
  patient,
  pod,
  secret,
  testApp,
} from "../objects.ts";

function helm<T extends { metadata: object }>(object: T, hook: string, { weight = 0, policy = "" } = {}) {
  const annotations = {
    "helm.sh/hook": hook,
    "helm.sh/hook-weight": String(weight),
    "helm.sh/hook-delete-policy": policy,
  };
  return annotated(object, annotations);
}

function argo<T extends { metadata: object }>(object: T, hook: string, wave = 0) {
  return annotated(object, { "argocd.argoproj.io/hook": hook, "argocd.argoproj.io/sync-wave": String(wave) });
}

describe("hooks", () => {
  it("runs install hooks, then upgrade hooks, by weight, and none when the source has not changed", async () => {
    const app = await testApp();
    const chart = (value: string) => [
      configMap("a", { value }),
      helm(pod("check"), "pre-install,pre-upgrade", { weight: 1 }),
      helm(pod("seed"), "pre-install"),
      helm(job("migrate"), "pre-upgrade"),
      helm(pod("smoke"), "test"),
    ];
    expect(hooks(await app.ship(chart("1")))).toEqual([
      "pre-install seed succeeded",
      "pre-install check succeeded",
    ]);
    expect(hooks(await app.ship(chart("2")))).toEqual([
      "pre-upgrade migrate succeeded",
      "pre-upgrade check succeeded",
    ]);
    expect(await app.get("pod/smoke")).toBeNull();

    await app.kubectl(["patch", "configmap/a", "-p", '{"data":{"value":"x"}}']);
    const log = await app.audit();
    expect(hooks(await app.ship())).toEqual([]);
    expect(hooks(await (await app.wiped()).ship())).toEqual([]);
    expect(ofTheApp(await log.writes())).toMatchObject([{ name: "a" }]);
    expect(hooks(await app.ship(undefined, { kind: "rollback" }))).toEqual([]);
  });

  it("runs them when only a hook or a Secret has changed, also after Redis is wiped", async () => {
    const app = await testApp();
    const chart = (tag: string, key: string) => [secret("s", { key }), argo(pod("migrate", tag), "PreSync")];
    await app.ship(chart("1", "a"));
    expect(hooks(await (await app.wiped()).ship(chart("2", "a")))).toHaveLength(1);
    expect(hooks(await (await app.wiped()).ship(chart("2", "b")))).toHaveLength(1);
  });

  it("follows Argo CD's phases and waves, with a new name for each run of a generated hook", async () => {
    const app = await testApp(patient);
    const generated = { ...pod(""), metadata: { generateName: "notify-" } };
    const objects = (value: string) => [
      argo(generated, "PostSync"),
      inWave(2, configMap("last", { value })),
      argo(pod("between"), "Sync", 1),
      deployment("web"),
      argo(pod("first"), "PreSync"),
      argo(pod("alarm"), "SyncFail"),
    ];
    const log = await app.audit();
    const first = await app.ship(objects("1"));
    const written = (await log.writes()).map(({ name }) => name).filter((name) => !name?.includes(app.name));
    expect(written.filter(Boolean)).toEqual([
      "first",
      "web",
      "between",
      "last",
      expect.stringMatching(/^notify-\w+$/),
    ]);
    const second = await app.ship(objects("2"));
    expect(second.hooks.at(-1)?.name).not.toBe(first.hooks.at(-1)?.name);
  });

  it("starts over when a failed install has been wiped from the cluster by hand", async () => {
    const app = await testApp(patient);
    const objects = [helm(secret("tls", { key: "k" }), "pre-install"), pod("web", "crash-1")];
    expect((await app.deploy(objects)).state).toBe("failed");
    await app.kubectl(["delete", "secret/tls", `configmap/towline.${app.name}.sandbox`]);
    expect(hooks(await app.deploy())).toEqual(["pre-install tls succeeded"]);
  });

  it("fails with the hook's log before anything is written, and applies the delete policies", async () => {
    const app = await testApp();
    await app.ship([configMap("old")]);
    const failed = await app.deploy([
      configMap("new"),
      helm(configMap("script"), "pre-upgrade", { policy: "hook-succeeded" }),
      helm(job("migrate", "crash-7"), "pre-upgrade", { policy: "hook-failed" }),
      argo(pod("alarm"), "SyncFail"),
    ]);
    expect(failed.error?.message).toMatch(
      /pre-upgrade hook Job .*migrate \(objects.yaml:5\) failed: .*7[\s\S]*Its log ends:\n.*is simulated/,
    );
    expect(hooks(failed)).toEqual([
      "pre-upgrade script succeeded",
      "pre-upgrade migrate failed",
      "failure alarm succeeded",
    ]);
    expect(await app.kubectl(["get", "jobs,configmaps", "-o=name"])).not.toMatch(/new|script|migrate/);
    expect(await app.get("configmap/old")).not.toBeNull();
  });

  it("does not repeat a finished hook on retry, and still runs the one that is owed", async () => {
    const app = await testApp();
    await app.ship([configMap("old")]);
    const after = helm(pod("announce", "1", { serviceAccountName: "announcer" }), "post-upgrade");
    const failed = await app.deploy([
      configMap("new"),
      helm(pod("migrate"), "pre-upgrade", { policy: "hook-succeeded" }),
      after,
    ]);
    expect(hooks(failed)).toEqual(["pre-upgrade migrate succeeded", "post-upgrade announce failed"]);
    expect(actions(failed)).toEqual({ "ConfigMap/new": "created" });

    await app.kubectl(["create", "serviceaccount", "announcer"]);
    const retried = await app.pipeline.until((await app.pipeline.client.retry(failed.id)).id);
    expect(hooks(retried)).toEqual(["post-upgrade announce succeeded"]);
    expect(actions(retried)["ConfigMap/old"]).toBe("pruned");
    expect(await app.get("pod/migrate")).toBeNull();
  });

  it("replaces a failed Job that no policy deletes, and sees the end of one with no time to live", async () => {
    const app = await testApp();
    const chart = (tag: string) => [
      configMap("a"),
      helm(job("seed", tag, { ttlSecondsAfterFinished: 0 }), "post-install", { policy: "hook-succeeded" }),
    ];
    expect((await app.deploy(chart("crash"))).state).toBe("failed");
    expect(hooks(await app.ship(chart("1")))).toEqual(["post-install seed succeeded"]);
  });

  it("refuses a malformed hook before anything is written", async () => {
    const app = await testApp();
    const deploy = await app.deploy([
      configMap("a"),
      helm(job("announce", "1", { retries: 3 }), "post-install"),
    ]);
    expect(deploy.error?.message).toMatch(/Job .*announce \(objects.yaml:3\).*spec\.retries/);
    expect(await app.get("configmap/a")).toBeNull();
  });

  it("runs delete hooks around the removal", async () => {
    const app = await testApp();
    await app.ship([configMap("a"), helm(pod("backup"), "pre-delete"), helm(pod("farewell"), "post-delete")]);
    const log = await app.audit();
    await app.ship(undefined, { kind: "delete" });
    expect(ofTheApp(await log.writes()).map(({ name }) => name)).toEqual(["backup", "a", "farewell"]);
  });
});
