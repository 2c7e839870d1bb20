import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { sha256 } from "../../src/model/digest.ts";
import { packageDirectory } from "../../src/programs/directories.ts";
import { Programs } from "../../src/programs/programs.ts";
import { freePort } from "../../src/sandbox/ports.ts";
import { type Sandbox, startSandbox } from "../../src/sandbox/sandbox.ts";
import { tgz } from "../formats/archive/tar.ts";
import { pushBlob } from "../registry/push.ts";
import { serve } from "../registry/servers.ts";
import {
  createNamespace,
  eventually,
  kubectl,
  kubectlApply,
  kubectlGet,
  sandbox,
  towline,
  uniqueName,
  writeFiles,
} from "../support/index.ts";
import { configMap, deployment, project, sandboxCluster, says } from "./cli-project.ts";

const prefix = "operator.kyma-project.io/";

let remote: Sandbox;
beforeAll(async () => {
  remote = await startSandbox(new Programs());
}, 120_000);
afterAll(() => remote?.stop());

const there = (line: string) => kubectl(line.split(" "), { kubeconfig: remote.addresses.kubeconfig });
const getThere = async (line: string) => JSON.parse(await there(`get ${line} --output=json`));

/** Towline's writes to the remote cluster so far, as `verb resource/name`. */
async function writesThere() {
  const lines = (await readFile(remote.addresses.auditLog, "utf8")).trim().split("\n");
  return lines
    .map((line) => JSON.parse(line))
    .filter(
      ({ userAgent, requestURI }) => userAgent?.startsWith("towline/") && !requestURI.includes("dryRun"),
    )
    .filter(({ verb }) => !["get", "list", "watch"].includes(verb))
    .map(
      ({ verb, objectRef }) =>
        `${verb === "delete" ? verb : "write"} ${objectRef.resource}/${objectRef.name}`,
    );
}

function definition(group: string, kind: string, description = "first") {
  const plural = `${kind.toLowerCase()}s`;
  const schema = {
    openAPIV3Schema: { type: "object", description, "x-kubernetes-preserve-unknown-fields": true },
  };
  return stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: "Namespaced",
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
}

const chartYaml = (name: string, version: string) => stringify({ apiVersion: "v2", name, version });
const describesItself = `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {version: "{{ .Chart.Version }}", values: {{ toJson .Values | quote }}}
`;

/** A user's directory whose config knows only the cluster that holds the remote one's Secret. */
async function module(files: Record<string, string> = {}) {
  const { registry } = remote.addresses;
  const user = await project(files, () => ({
    clusters: { control: sandboxCluster() },
    registries: { [registry]: { insecure: true } },
  }));
  const [name, home] = [uniqueName("shop"), await createNamespace("ops")];
  await kubectlApply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "any-name", namespace: home, labels: { [`${prefix}kyma-name`]: "edge" } },
    stringData: { config: await readFile(remote.addresses.kubeconfig, "utf8") },
  });
  const layer = async (content: Buffer | string) => ({
    type: "oci-ref",
    repo: `${registry}/modules`,
    name,
    ref: await pushBlob(`${registry}/modules/${name}`, content),
  });
  const describe = (spec: object, kymaName = "edge") => {
    const metadata = { name, namespace: home, labels: { [`${prefix}kyma-name`]: kymaName } };
    const manifest = { apiVersion: `${prefix}v1alpha1`, kind: "Manifest", metadata, spec };
    return user.write({ "manifest.yaml": stringify(manifest) });
  };
  return { ...user, name, home, group: `${name}.example.com`, layer, describe };
}

const file = "-f app/manifest.yaml --cluster control";

test("deploys a Manifest's layers, chart and kustomization to a remote cluster, and deletes them", async () => {
  const { name, home, group, namespace, layer, describe, json, run } = await module({
    "ui/kustomization.yaml": "resources: [../base]\n",
    "base/kustomization.yaml": "resources: [ui.yaml]\n",
    "base/ui.yaml": configMap("ui"),
  });
  const packaged = new Map(
    ["1.0.0", "2.0.0"].map((version) => [
      version,
      tgz({
        "pg/Chart.yaml": chartYaml("pg", version),
        "pg/templates/a.yaml": describesItself,
        "pg/crds/unwanted.yaml": definition(group, "Unwanted"),
      }),
    ]),
  );
  const pg = [...packaged].map(([version, bytes]) => ({
    name: "pg",
    version,
    urls: [version],
    digest: sha256(bytes),
  }));
  const charts = await serve(({ url = "" }, response) =>
    response.end(packaged.get(url.slice(1)) ?? stringify({ apiVersion: "v1", entries: { pg } })),
  );
  const inNamespace = `Namespace=${namespace},CreateNamespace=true`;
  const configs = [
    { name: "api", clientConfig: inNamespace, overrides: "replicas=2,a.b={x,y}" },
    { name: "db", clientConfig: `${inNamespace},Version=1.0.0,ReleaseName=store,IncludeCRDs=false` },
    { name: "ui", clientConfig: inNamespace, overrides: "unused=true" },
    { name: "web", clientConfig: inNamespace },
  ];
  const crds = (description: string) =>
    layer(
      tgz({
        "shops.yml": [configMap("skipped"), definition(group, "Shop", description)].join("---\n"),
        "twice.yaml": definition(group, "Shop", description),
        "deeper/more.yaml": definition(group, "Deep"),
      }),
    );
  const resource = { apiVersion: `${group}/v1`, kind: "Shop", metadata: { name: "main", namespace } };
  const api = tgz({ "Chart.yaml": chartYaml("api", "0.1.0"), "templates/a.yaml": describesItself });
  const spec = {
    config: await layer(stringify({ configs })),
    crds: await crds("first"),
    installs: [
      { name: "api", source: await layer(api) },
      { name: "db", source: { type: "helm-chart", url: `http://${charts.host}`, chartName: "pg" } },
      { name: "ui", source: { type: "kustomize", path: "./ui", url: "" } },
      { name: "web", source: await layer(tgz({ "web.yaml": deployment("web:1") })) },
    ],
    resource: { ...resource, spec: { size: 1 } },
  };
  await describe(spec);

  const diff = await run(`diff ${file}`);
  expect(diff.exitCode, diff.stderr).toBe(1);
  const deployed = await json(`deploy ${file}`);
  expect(deployed).toMatchObject({
    exitCode: 0,
    deploys: [{ app: name, target: "edge", state: "succeeded" }],
  });
  const { items } = await getThere(`configmaps api store ui --namespace ${namespace}`);
  expect(items.map(({ data }) => data)).toEqual([
    { version: "0.1.0", values: '{"a":{"b":["x","y"]},"replicas":2}' },
    { version: "1.0.0", values: "{}" },
    undefined,
  ]);
  expect(deployed.deploys[0].objects).toHaveLength(6);
  expect((await getThere(`shops.${group} main --namespace ${namespace}`)).metadata.labels).toEqual({
    [`${prefix}owned-by`]: `${home}__${name}`,
    [`${prefix}watched-by`]: "module-manager",
  });
  expect(await kubectl(["get", "namespace", namespace, "--ignore-not-found"])).toBe("");
  const inOrder = async (verb: string) =>
    (await writesThere())
      .map((write) => new RegExp(`^${verb} (customresourcedefinitions|deployments|shops)/`).exec(write)?.[1])
      .filter(Boolean);
  expect(await inOrder("write")).toEqual(["customresourcedefinitions", "deployments", "shops"]);

  const before = await writesThere();
  await describe({ ...spec, crds: await crds("second"), resource: { ...resource, spec: { size: 2 } } });
  expect((await run(`diff ${file}`)).exitCode).toBe(0);
  expect((await run(`deploy ${file}`)).exitCode).toBe(0);
  expect(await writesThere()).toEqual(before);

  expect(await json(`delete ${name} --yes`)).toMatchObject({ exitCode: 0 });
  expect(await inOrder("delete")).toEqual(["shops", "deployments", "customresourcedefinitions"]);
  await there(`wait --for=delete crd/shops.${group}`);
  const left = await there("get configmaps,deployments --all-namespaces --output=name");
  expect(left).not.toMatch(/\/(?:api|store|ui|web)$/m);
  const { items: records } = await getThere(
    `configmaps --all-namespaces --selector towline.dev/inventory=${name}`,
  );
  expect(records.map(({ data }) => JSON.parse(data["inventory.json"]).objects)).toEqual([{}]);
}, 120_000);

test("waits for the resource's state if asked, and keeps a CRD that a later layer lacks", async () => {
  const { group, namespace, layer, describe, json, run } = await module();
  const spec = {
    config: await layer(stringify({ configs: [{ name: "a", clientConfig: `Namespace=${namespace}` }] })),
    crds: await layer(tgz({ "a.yaml": definition(group, "Shop"), "b.yaml": definition(group, "Old") })),
    installs: [{ name: "a", source: await layer(configMap("a")) }],
    resource: { apiVersion: `${group}/v1`, kind: "Shop", metadata: { name: "main", namespace } },
  };
  await describe(spec);
  const setState = (state: string) =>
    there(`patch shops.${group} main -n ${namespace} --type=merge -p {"status":{"state":"${state}"}}`);

  const waiting = run(`deploy ${file} --wait-state`);
  await says(waiting, "status.state is unset, not Ready");
  await setState("Ready");
  expect((await waiting).exitCode).toBe(0);

  await setState("Error");
  expect((await run(`deploy ${file} --wait-state`)).stderr).toContain("status.state is Error");
  await describe({ ...spec, crds: await layer(tgz({ "a.yaml": definition(group, "Shop") })) });
  const { deploys } = await json(`deploy ${file}`);
  expect(deploys[0].objects).toContainEqual(
    expect.objectContaining({ name: `olds.${group}`, action: "kept" }),
  );

  const withoutHistory = { TOWLINE_HOME: (await project({})).home };
  expect((await run(`delete ${file} --yes`, withoutHistory)).exitCode).toBe(0);
  expect(await there(`get configmap a -n ${namespace} --ignore-not-found`)).toBe("");
}, 120_000);

test("creates the resource without waiting for workloads if the deploy does not wait", async () => {
  const { name, namespace, layer, describe, run } = await module();
  const install = { name: "web", source: await layer(deployment("web:never-ready")) };
  await describe({
    config: await layer(
      stringify({ configs: [{ name: "web", clientConfig: `Namespace=${namespace},Wait=false` }] }),
    ),
    installs: [install],
    resource: { apiVersion: "v1", kind: "ConfigMap", metadata: { name } },
  });
  const { exitCode, stderr } = await run(`deploy ${file}`);
  expect(exitCode, stderr).toBe(0);
  expect((await getThere(`configmap ${name} --namespace default`)).metadata.name).toBe(name);
});

test("reads the config layer with the local config when a server does the work", async () => {
  const { cwd, namespace, layer, describe, run } = await module({
    "ui/kustomization.yaml": "resources: [ui.yaml]\n",
    "ui/ui.yaml": configMap("ui"),
  });
  const config = await layer(
    stringify({ configs: [{ name: "ui", clientConfig: `Namespace=${namespace}` }] }),
  );
  await describe({ config, installs: [{ name: "ui", source: { type: "kustomize", path: "ui" } }] });
  const listen = `127.0.0.1:${await freePort()}`;
  const settings = parse(await readFile(join(cwd, "towline.yaml"), "utf8"));
  await writeFiles(cwd, { "server.yaml": stringify({ ...settings, server: { listen } }) });
  const server = run("serve --config server.yaml");
  onTestFinished(async () => {
    server.kill();
    await server;
  });
  await eventually(async () => expect((await fetch(`http://${listen}/readyz`)).status).toBe(200));
  const { exitCode, stderr } = await run(`deploy ${file} --server http://${listen}`);
  expect(exitCode, stderr).toBe(0);
  expect((await getThere(`configmap ui --namespace ${namespace}`)).kind).toBe("ConfigMap");
});

test("names a config layer or a Secret that is missing", async () => {
  const { home, layer, describe, run } = await module();
  const source = await layer(configMap("a"));
  const installs = [{ name: "a", source }];
  await describe({ config: { ...source, ref: `sha256:${"0".repeat(64)}` }, installs });
  expect(await run(`deploy ${file}`)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("0 does not exist"),
  });
  await describe({ installs }, "other");
  expect((await run(`deploy ${file}`)).stderr).toContain(
    `Namespace ${home} of cluster control has no Secret labelled ${prefix}kyma-name=other`,
  );
});

test("deploys to a configured cluster whose kubeconfig is in a Secret, and checks it", async () => {
  const { cwd, home, namespace, run } = await module({ "a.yaml": configMap("a") });
  const secret = { cluster: "control", namespace: home, name: "any-name" };
  const clusters = { control: { ...sandboxCluster(), concurrency: 1 }, edge: { secret, concurrency: 1 } };
  const apps = { shop: { source: { dir: "app" }, namespace, cluster: "edge" } };
  await writeFiles(cwd, { "towline.yaml": stringify({ clusters, apps }) });
  expect((await run("check")).stdout).toMatch(/cluster edge +Kubernetes v?1\./);
  expect((await run("deploy shop")).exitCode).toBe(0);
  expect((await getThere(`configmap a --namespace ${namespace}`)).kind).toBe("ConfigMap");
});

test("deploys the example Manifest to the current context, and deletes it by name", async () => {
  const cwd = join(packageDirectory(), "examples/kyma");
  const options = { cwd, env: { KUBECONFIG: remote.addresses.kubeconfig } };
  const rendered = await towline(["render", "-f", "manifest.yaml", "--offline", "--json"], options);
  expect(parse(rendered.stdout).items).toHaveLength(3);
  const { exitCode, stderr } = await towline(["deploy", "-f", "manifest.yaml"], options);
  expect(exitCode, stderr).toBe(0);
  const kiosk = await getThere("kiosk main --namespace kiosk");
  expect([kiosk.spec, kiosk.metadata.labels]).toEqual([{ greeting: "Welcome" }, undefined]);
  expect((await towline(["delete", "kiosk", "--yes"], options)).exitCode).toBe(0);
  expect((await getThere("kiosks,deployments --namespace kiosk")).items).toEqual([]);
});

test("deploys the example manifests from an artifact that oras pushed", async () => {
  const { registry } = sandbox();
  const { namespace, json } = await project({}, () => ({ registries: { [registry]: { insecure: true } } }));
  const reference = `${registry}/${namespace}:1.0`;
  await execa("oras", ["push", "--plain-http", reference, "manifests"], {
    cwd: join(packageDirectory(), "examples"),
  });
  onTestFinished(async () => void (await kubectl(["delete", "namespace", "--wait=false", namespace])));
  const from = `--from oci://${reference} --path manifests -n ${namespace} --kubeconfig ${sandbox().kubeconfig}`;
  const revision = (await execa("crane", ["digest", reference])).stdout;
  expect(await json(`deploy hello ${from}`)).toMatchObject({ exitCode: 0, deploys: [{ revision }] });
  expect((await kubectlGet("deployments", "-n", namespace)).items).toMatchObject([
    { status: { readyReplicas: 1 } },
  ]);
});
