import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { kubectl, kubectlGet, sandbox, tempDirectory, uniqueName, writeFiles } from "../support/index.ts";
import { configMap, project } from "./cli-project.ts";

const settings = (colour: string) => ({ "a.yaml": configMap("settings", { colour }) });

function hook(event: string, namespace?: string) {
  const metadata = { name: event, namespace, annotations: { "helm.sh/hook": event } };
  return { [`${event}.yaml`]: stringify({ apiVersion: "v1", kind: "ConfigMap", metadata }) };
}

/** A project whose commands run with its own state directory, or each with a fresh one. */
async function runners(...args: Parameters<typeof project>) {
  const site = await project(...args);
  const on = async (TOWLINE_HOME: string, line: string, KUBECONFIG = sandbox().kubeconfig) => {
    const { exitCode, stdout, stderr } = await site.run(`${line} --json`, { TOWLINE_HOME, KUBECONFIG });
    return { exitCode, stderr, ...JSON.parse(stdout) };
  };
  return {
    ...site,
    same: (line: string, kubeconfig?: string) => on(site.home, line, kubeconfig),
    fresh: async (line: string) => on(await tempDirectory(), line),
  };
}

async function colourIn(namespace: string) {
  return (await kubectlGet("configmap", "settings", "-n", namespace)).data.colour;
}

async function unreachableKubeconfig() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const kubeconfig = parse(await readFile(sandbox().kubeconfig, "utf8"));
  kubeconfig.clusters[0].cluster.server = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await once(server.close(), "close");
  return `${await tempDirectory({ kubeconfig: stringify(kubeconfig) })}/kubeconfig`;
}

test.concurrent("fresh runners go on from the cluster, with a config and without", async () => {
  const { fresh, write, cwd, namespace } = await runners(
    { ...settings("red"), ...hook("pre-delete") },
    (namespace) => ({
      clusters: { test: { kubeconfig: sandbox().kubeconfig } },
      apps: { shop: { source: { dir: "app" }, namespace, cluster: "test", rollback: "onFailure" } },
    }),
  );
  const [red] = (await fresh("deploy shop")).deploys;
  await write({ ...settings("blue"), ...hook("post-upgrade", uniqueName("absent")) });
  expect(await fresh("deploy shop")).toMatchObject({
    exitCode: 1,
    deploys: [{ state: "failed" }, { kind: "rollback", state: "succeeded", basedOn: red.id }],
  });
  expect(await colourIn(namespace)).toBe("red");
  expect((await fresh("history shop")).deploys).toMatchObject([
    { kind: "rollback" },
    { state: "failed" },
    { id: red.id },
  ]);

  await writeFiles(cwd, { "towline.yaml": "{}" });
  expect((await fresh(`rollback shop -n ${namespace}`)).deploys).toMatchObject([
    { refused: { gate: "rolled-back" } },
  ]);
  expect((await fresh(`delete shop -n ${namespace} --yes`)).deploys).toMatchObject([
    { state: "succeeded", hooks: [{ name: "pre-delete", state: "succeeded" }], warnings: [] },
  ]);
  expect((await kubectlGet("secrets", "-n", namespace)).items).toEqual([]);
});

test.concurrent("one name in two namespaces is two apps, until one is moved", async () => {
  const { same, write, namespace: a } = await runners(settings("red"));
  const [b, c] = [uniqueName("b"), uniqueName("c")];
  const context = await kubectl(["config", "current-context"]);
  const [first] = (await same(`deploy cache --from app -n ${a}`)).deploys;
  await write(settings("blue"));
  expect((await same(`deploy cache --from app -n ${b}`)).deploys).toMatchObject([
    { target: `${context}@${b}` },
  ]);
  expect([await colourIn(a), await colourIn(b)]).toEqual(["red", "blue"]);
  expect((await same(`delete cache -n ${b} --yes`)).exitCode).toBe(0);
  expect(await colourIn(a)).toBe("red");
  expect(await same(`status cache -n ${a}`, await unreachableKubeconfig())).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("the cluster was not read"),
    lanes: [{ target: context, applied: { id: first.id } }],
  });

  expect((await same(`deploy cache --from app -n ${c} --move`)).deploys).toMatchObject([
    { state: "succeeded", target: context },
  ]);
  expect((await kubectlGet("secrets", "-n", a)).items).toEqual([]);
  await expect(colourIn(a)).rejects.toThrow("not found");
});
