import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseConfig } from "../../../src/config/load.ts";
import { Clusters } from "../../../src/kube/clusters.ts";
import { SecretMask } from "../../../src/model/secret-mask.ts";
import {
  createNamespace,
  kubectlApply,
  limitedKubeconfig,
  sandbox,
  tempDirectory,
} from "../../support/index.ts";

const label = "operator.kyma-project.io/kyma-name";

async function fleet() {
  const namespace = await createNamespace();
  const secret = { cluster: "hub", namespace, name: "edge" };
  const config = parseConfig(
    { clusters: { hub: { kubeconfig: sandbox().kubeconfig }, edge: { secret } } },
    "/",
  );
  const clusters = new Clusters();
  onTestFinished(() => clusters.close());
  const store = (stringData: object, name = "edge", labels = {}) =>
    kubectlApply({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace, labels }, stringData });
  const admin = await readFile(sandbox().kubeconfig, "utf8");
  return { namespace, config, clusters, store, admin };
}

test("keeps the client until the Secret is rotated, and masks each credential", async () => {
  const { namespace, config, clusters, store, admin } = await fleet();
  const secrets = new SecretMask();
  const namespaces = { apiVersion: "v1", kind: "Namespace" };
  await store({ config: admin });
  const first = await clusters.open("edge", config);
  expect(await first.list(namespaces, { limit: 1 })).toHaveLength(1);
  await store({ config: admin, note: "unrelated" });
  expect(await clusters.open("edge", config)).toBe(first);

  const { kubeconfig, token } = await limitedKubeconfig(namespace);
  await store({ config: await readFile(kubeconfig, "utf8") });
  const second = await clusters.open("edge", config, { secrets });
  await expect(second.list(namespaces)).rejects.toThrow(/forbidden/i);
  expect([second.namespace, secrets.hide(`Bearer ${token}`)]).toEqual([namespace, "Bearer ***"]);
});

test("holds a lease on the Secret's cluster only while it reads, and gives the other a limit of its own", async () => {
  const { config, clusters, store, admin } = await fleet();
  await store({ config: admin });
  const events: string[] = [];
  const callHost = ({ limitName }, work) => {
    events.push(`take ${limitName}`);
    return work().finally(() => events.push("release"));
  };
  const edge = await clusters.open("edge", config, { callHost });
  expect([...events, edge.limitName]).toEqual(["take cluster/hub", "release", "cluster/edge"]);
});

test("refuses a kubeconfig that would run a program or read a local file", async () => {
  const { namespace, config, clusters, store, admin } = await fleet();
  const directory = await tempDirectory({ file: "text" });
  const [file, trace] = [join(directory, "file"), join(directory, "ran")];
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: [trace] };
  const oidc = { name: "oidc", config: { "idp-certificate-authority": file } };
  const cases = {
    exec: { user: { exec } },
    tokenFile: { user: { tokenFile: file } },
    "client-certificate": { user: { "client-certificate": file } },
    "client-key": { user: { "client-key": file } },
    "idp-certificate-authority": { user: { "auth-provider": oidc } },
    "certificate-authority": { cluster: { "certificate-authority": file } },
  };
  for (const [field, { user, cluster }] of Object.entries(cases)) {
    const kubeconfig = parse(admin);
    Object.assign(kubeconfig.clusters[0].cluster, cluster);
    if (user) kubeconfig.users[0].user = user;
    await store({ config: stringify(kubeconfig) });
    await expect(clusters.open("edge", config).then((opened) => opened.facts())).rejects.toThrow(
      `Secret ${namespace}/edge of cluster hub has "${field}", but one from a Secret may not run programs or name local files`,
    );
  }
  expect(existsSync(trace)).toBe(false);
});

test("says what is wrong with a Secret, without quoting it", async () => {
  const { namespace, config, clusters, store } = await fleet();
  const failure = () => clusters.open("edge", config).catch(({ message }) => message);
  expect(await failure()).toContain(`Cluster hub has no Secret ${namespace}/edge`);
  await store({ value: "x" });
  expect(await failure()).toContain('has no kubeconfig under the key "config". Its keys: value.');
  await store({ config: "users: [{token: hunter22" });
  expect(await failure()).toContain(`Secret ${namespace}/edge`);
  expect(await failure()).not.toContain("hunter22");
});

test("reads the one Secret with a Kyma's label, not the one with its name", async () => {
  const { namespace, config, clusters, store, admin } = await fleet();
  const open = () => clusters.open("hub", config, { remote: { namespace, kymaName: "edge" } });
  await store({ config: "not it" });
  await store({ config: admin }, "first", { [label]: "edge" });
  expect((await (await open()).facts()).version).toMatch(/1\.\d+/);
  await store({ config: admin }, "second", { [label]: "edge" });
  await expect(open()).rejects.toThrow(`several Secrets (first, second) labelled ${label}=edge`);
});

test.each([
  [{ a: { secret: { cluster: "hbu" } }, hub: {} }, 'clusters.a.secret.cluster: unknown cluster "hbu"'],
  [{ a: { secret: { cluster: "b" } }, b: { secret: { cluster: "a" } } }, "makes a cycle: a -> b -> a"],
  [{ a: { secret: { cluster: "hub" }, kubeconfig: "k" }, hub: {} }, "has both kubeconfig and secret"],
])("refuses the clusters %j", (clusters, message) => {
  for (const { secret } of Object.values(clusters))
    Object.assign(secret ?? {}, { namespace: "n", name: "s" });
  expect(() => parseConfig({ clusters }, "/")).toThrow(message);
});
