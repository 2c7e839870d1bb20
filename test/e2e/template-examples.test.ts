import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { packageDirectory } from "../../src/programs/directories.ts";
import { Programs } from "../../src/programs/programs.ts";
import { kubectl, kubectlGet, sandbox, towline } from "../support/index.ts";

async function deploy(example: string, app: string) {
  onTestFinished(async () => {
    await kubectl(["delete", "namespace", "--wait=false", "--ignore-not-found", app]);
  });
  const { exitCode, stderr } = await towline(["deploy", app], {
    cwd: join(packageDirectory(), "examples", example),
    env: { KUBECONFIG: sandbox().kubeconfig },
  });
  expect(exitCode, stderr).toBe(0);
  return (await kubectlGet("deployments", "--namespace", app)).items;
}

it("deploys the template example", async () => {
  const container = { args: ["-text=$(GREETING)"], env: [{ value: "Hello from welcome" }] };
  expect(await deploy("template", "welcome")).toMatchObject([
    { spec: { template: { spec: { containers: [container] } } }, status: { readyReplicas: 2 } },
  ]);
});

it("deploys the ytt example", async ({ skip }) => {
  skip(!(await new Programs().find("ytt")), "ytt is not on PATH");
  expect(await deploy("ytt", "workers")).toMatchObject(
    ["workers-billing", "workers-mail"].map((name) => ({ metadata: { name }, status: { readyReplicas: 1 } })),
  );
});
