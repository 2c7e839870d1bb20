import { beforeAll, describe, expect, test } from "vitest";
import {
  audit,
  createNamespace,
  eventually,
  kubectl,
  kubectlApply,
  kubectlGet,
  limitedKubeconfig,
  sandbox,
} from "../support/index.ts";

let namespace: string;
beforeAll(async () => {
  namespace = await createNamespace("sandbox");
});

function workload(kind: string, name: string, tag: string, spec = {}, podSpec = {}) {
  const labels = { app: name };
  const containers = [{ name: "main", image: `example.com/app:${tag}` }];
  return {
    apiVersion: kind === "Job" ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name, namespace },
    spec: {
      ...(kind === "Job" ? {} : { selector: { matchLabels: labels } }),
      template: { metadata: { labels }, spec: { containers, ...podSpec } },
      ...spec,
    },
  };
}

const inNamespace = (...args: string[]) => kubectl([...args, "--namespace", namespace]);
const podsOf = async (name: string) => (await kubectlGet("pods", "-n", namespace, "-l", `app=${name}`)).items;

describe.concurrent("the simulated node", () => {
  test.each(["Deployment", "StatefulSet", "DaemonSet"])(
    "rolls a %s out, and over to a new image",
    async (kind) => {
      const name = kind.toLowerCase();
      for (const tag of ["1", "2"]) {
        await kubectlApply(workload(kind, name, tag));
        await inNamespace("rollout", "status", `${kind}/${name}`, "--timeout=60s");
      }
      await eventually(async () =>
        expect(await podsOf(name)).toMatchObject([
          { status: { phase: "Running", containerStatuses: [{ image: "example.com/app:2", ready: true }] } },
        ]),
      );
    },
  );

  test("completes a Job", async () => {
    await kubectlApply(workload("Job", "good", "1", {}, { restartPolicy: "Never" }));
    await inNamespace("wait", "job/good", "--for=condition=Complete", "--timeout=60s");
    expect(await podsOf("good")).toMatchObject([{ status: { phase: "Succeeded" } }]);
  });

  test("fails a Job whose image crashes, and answers for its log", async () => {
    await kubectlApply(workload("Job", "bad", "crash-3", { backoffLimit: 0 }, { restartPolicy: "Never" }));
    await inNamespace("wait", "job/bad", "--for=condition=Failed", "--timeout=60s");
    expect(await podsOf("bad")).toMatchObject([
      { status: { phase: "Failed", containerStatuses: [{ state: { terminated: { exitCode: 3 } } }] } },
    ]);
    expect(await inNamespace("logs", "job/bad")).toMatch(/^Container main of pod .* runs no containers\.$/);
  });

  test("fails a crashing Job that restarts its container", async () => {
    await kubectlApply(workload("Job", "restarting", "crash", {}, { restartPolicy: "OnFailure" }));
    const waited = await inNamespace("wait", "job/restarting", "--for=condition=Failed", "--timeout=60s");
    expect(waited).toContain("condition met");
  });

  test.each([
    ["pull-error", { state: { waiting: { reason: "ImagePullBackOff" } } }, "Failed"],
    [
      "crash-137",
      { state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: { terminated: { exitCode: 137 } } },
      "BackOff",
    ],
    ["never-ready", { state: { running: {} } }, "Unhealthy"],
  ])("keeps a pod with the tag %s unready, and posts a warning", async (tag, status, reason) => {
    await kubectlApply(workload("Deployment", tag, tag));
    const [pod] = await eventually(async () => {
      const pods = await podsOf(tag);
      expect(pods).toMatchObject([{ status: { containerStatuses: [{ ready: false, ...status }] } }]);
      return pods;
    });
    const selector = `--field-selector=type=Warning,involvedObject.uid=${pod.metadata.uid}`;
    expect((await kubectlGet("events", "-n", namespace, selector)).items).toMatchObject([{ reason }]);
  });
});

test("serves a registry", async () => {
  expect((await fetch(`http://${sandbox().registry}/v2/`)).status).toBe(200);
});

test("enforces RBAC, and audits writes apart from dry-runs", async () => {
  const { kubeconfig, user } = await limitedKubeconfig(namespace);
  const log = await audit({ user });
  await kubectl(["create", "configmap", "tried", "--dry-run=server"], { kubeconfig });
  await kubectl(["create", "configmap", "made"], { kubeconfig });
  await expect(kubectl(["get", "configmaps", "-n", "default"], { kubeconfig })).rejects.toThrow("forbidden");
  expect(await log.writes()).toMatchObject([{ verb: "create", namespace, name: "made", code: 201 }]);
});
