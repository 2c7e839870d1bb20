import { describe, expect, it } from "vitest";
import { checkReadiness, hookLog } from "../../src/health/readiness.ts";
import { objectRef, refOf } from "../../src/kube/wire.ts";
import type { JsonMap } from "../../src/model/json.ts";
import { configMap, connect, deployment } from "../kube/support.ts";
import { audit, createNamespace, eventually, limitedKubeconfig, sandbox } from "../support/index.ts";

async function place() {
  const namespace = await createNamespace();
  const cluster = await connect(sandbox().kubeconfig);
  const write = (body: JsonMap) => cluster.apply(body, { manager: "test" });
  const look = async (body: JsonMap, options = {}) =>
    [...(await checkReadiness([refOf(body)], { cluster, rules: [], ...options })).values()][0];
  const becomes = (body: JsonMap, state: string, message?: RegExp, options = {}) =>
    eventually(async () => {
      const verdict = await look(body, options);
      expect(verdict).toMatchObject({ state, ...(message && { message: expect.stringMatching(message) }) });
    }, 20_000);
  const workload = (kind: string, image: string, spec = {}) => ({
    ...deployment(namespace, image, spec),
    kind,
  });
  const job = (image: string, spec = {}, name = "migrate") => ({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { namespace, name },
    spec: {
      backoffLimit: 0,
      template: { spec: { restartPolicy: "Never", containers: [{ name: "run", image }] } },
      ...spec,
    },
  });
  return { namespace, cluster, write, look, becomes, workload, job };
}

describe.each(["Deployment", "StatefulSet", "DaemonSet"])("a %s", (kind) => {
  it("is ready, then waits for an image with the pod's reason, then fails on a crash loop", async () => {
    const { write, becomes, workload } = await place();
    const spec = kind === "StatefulSet" ? { podManagementPolicy: "Parallel" } : {};
    const body = workload(kind, "web:1", spec);
    await write(body);
    await becomes(body, "ready");
    await write(workload(kind, "web:pull-error", spec));
    await becomes(
      body,
      "pending",
      /Pod web-\S+: container web: ImagePullBackOff.*Last events: Failed: .*not found/,
    );
    await write(workload(kind, "web:crash-3", spec));
    await becomes(body, "failed", /CrashLoopBackOff, exit code 3/);
  });
});

describe("a Deployment", () => {
  it("is not failed by the crashing pods that it replaces", async () => {
    const { write, look, becomes, workload } = await place();
    const crashing = workload("Deployment", "web:crash");
    await write(crashing);
    await becomes(crashing, "failed");
    await write(workload("Deployment", "web:never-ready"));
    expect(await look(crashing)).toMatchObject({ state: "pending" });
    await becomes(crashing, "pending", /not ready. Last events: Unhealthy: Readiness probe failed/);
  });

  it("is not failed by a crash from before the deploy", async () => {
    const { write, look, becomes, workload } = await place();
    const body = workload("Deployment", "web:crash");
    const since = Date.now();
    await write(body);
    await becomes(body, "failed", /exit code 1/, { since });
    expect(await look(body, { since: Date.now() + 2000 })).toMatchObject({ state: "pending" });
  });

  it("fails at its progress deadline, and is not failed by it once rolled back", async () => {
    const { write, look, becomes, workload } = await place();
    const good = workload("Deployment", "web:1", { progressDeadlineSeconds: 1 });
    await write(good);
    await becomes(good, "ready");
    await write(workload("Deployment", "web:pull-error", { progressDeadlineSeconds: 1 }));
    await becomes(good, "failed", /ProgressDeadlineExceeded.*ImagePullBackOff/);
    await write({ ...good, spec: { ...good.spec, progressDeadlineSeconds: 60 } });
    expect((await look(good))?.state).not.toBe("failed");
    await becomes(good, "ready");
  });

  it("says why its pods cannot be created", async () => {
    const { write, becomes, workload } = await place();
    const body = workload("Deployment", "web:1");
    Object.assign(body.spec.template.spec, { serviceAccountName: "missing" });
    await write(body);
    await becomes(body, "pending", /FailedCreate: .*serviceaccount "missing" not found/);
  });

  it("is judged without the right to read pods and events", async () => {
    const { namespace, write, becomes, workload } = await place();
    const { kubeconfig } = await limitedKubeconfig(namespace, [
      { apiGroups: ["apps"], resources: ["*"], verbs: ["*"] },
    ]);
    const body = workload("Deployment", "web:pull-error");
    await write(body);
    await becomes(body, "pending", /^0 of 1 pods available$/, { cluster: await connect(kubeconfig) });
  });

  it("costs one read once it is ready, and its ConfigMap none", async () => {
    const { namespace, cluster, write, becomes, workload } = await place();
    const body = workload("Deployment", "web:1");
    await write(body);
    await becomes(body, "ready");
    const log = await audit({ namespace, userAgent: "towline" });
    const verdicts = await checkReadiness([body, configMap(namespace, "a")].map(refOf), {
      cluster,
      rules: [],
    });
    expect([...verdicts.values()]).toEqual([{ state: "ready" }, { state: "ready" }]);
    expect(await log.requests()).toMatchObject([{ verb: "get", resource: "deployments" }]);
  });

  it("fails when it is gone", async () => {
    const { look, workload } = await place();
    expect(await look(workload("Deployment", "web:1"))).toMatchObject({ state: "failed" });
  });
});

describe("a Job", () => {
  it("fails with its exit code, and gives its log", async () => {
    const { cluster, write, becomes, job } = await place();
    const body = job("migrate:crash-7");
    await write(body);
    await becomes(body, "failed", /BackoffLimitExceeded.*container run: exit code 7/);
    const log = await hookLog(refOf(body), cluster);
    expect(log).toMatch(/^Container run of pod \S+migrate-/);
  });

  it("is judged by its events once its time to live has removed it", async () => {
    const { cluster, write, becomes, job } = await place();
    const good = job("migrate:1", { ttlSecondsAfterFinished: 0 }, "good");
    const bad = job("migrate:crash", { ttlSecondsAfterFinished: 0 }, "bad");
    await Promise.all([write(good), write(bad)]);
    await eventually(async () => expect((await cluster.readMany([good, bad].map(refOf))).size).toBe(0));
    await becomes(good, "ready");
    await becomes(bad, "failed", /BackoffLimitExceeded/);
    expect(await hookLog(refOf(bad), cluster)).toBe("");
  });
});

describe("an unbound claim", () => {
  it.each([
    ["WaitForFirstConsumer", "ready"],
    ["Immediate", "pending"],
  ])("of a class that binds %s is %s", async (volumeBindingMode, state) => {
    const { namespace, cluster, write, look } = await place();
    const type = { apiVersion: "storage.k8s.io/v1", kind: "StorageClass" };
    await write({
      ...type,
      metadata: { name: namespace },
      provisioner: "example.com/none",
      volumeBindingMode,
    });
    const spec = {
      storageClassName: namespace,
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
    };
    const claim = {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace, name: "data" },
      spec,
    };
    await write(claim);
    expect(await look(claim)).toMatchObject({ state });
    await cluster.delete(objectRef(type.apiVersion, type.kind, "", namespace));
  });
});
