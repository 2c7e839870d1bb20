import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { packageDirectory } from "../../src/programs/directories.ts";
import { kubectl, kubectlGet, sandbox, towline } from "../support/index.ts";

it("deploys every example to each of its targets", async () => {
  const options = { cwd: join(packageDirectory(), "examples"), env: { KUBECONFIG: sandbox().kubeconfig } };
  const replicas = { hello: 1, notes: 2, greeter: 1, "shop-staging": 1, "shop-production": 3 };
  onTestFinished(async () => {
    await kubectl(["delete", "namespace", "--wait=false", "--ignore-not-found", ...Object.keys(replicas)]);
  });
  const { exitCode, stderr } = await towline(["deploy", "--all"], options);
  expect(exitCode, stderr).toBe(0);
  for (const [namespace, readyReplicas] of Object.entries(replicas)) {
    const { items } = await kubectlGet("deployments", "--namespace", namespace);
    expect(items).toMatchObject([{ status: { readyReplicas } }]);
  }
});
