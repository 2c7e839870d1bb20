import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { loadAccess, processEnvironment } from "../../src/kube/auth/kubeconfig.ts";
import { ReadFiles } from "../../src/kube/auth/read-files.ts";
import { Cluster } from "../../src/kube/cluster.ts";
import type { ConnectionOptions } from "../../src/kube/connection.ts";
import { type Files, sandbox, tempDirectory } from "../support/index.ts";

export function kubeconfigText(cluster: object, user: object = {}, name = "test") {
  return stringify({
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
}

export async function writeKubeconfig(cluster: object, user: object = {}, beside: Files = {}) {
  return join(await tempDirectory({ kubeconfig: kubeconfigText(cluster, user), ...beside }), "kubeconfig");
}

/** A client for the cluster "test", closed when the test ends. */
export async function connect(kubeconfig: string, options?: ConnectionOptions) {
  const access = await loadAccess({ kubeconfig }, { ...processEnvironment(), env: {} }, new ReadFiles());
  const cluster = new Cluster("test", access, options);
  onTestFinished(() => cluster.close());
  return cluster;
}

/** The cluster and user entries of the sandbox's administrator. */
export async function administrator() {
  const { clusters, users } = parse(await readFile(sandbox().kubeconfig, "utf8"));
  const { cluster } = clusters[0];
  return { cluster, user: users[0].user, ca: atob(cluster["certificate-authority-data"]) };
}

/** Listens on loopback until the test ends, and gives `HOST:PORT`. */
export async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function serve(listener: RequestListener) {
  return `http://${await listen(createServer(listener))}`;
}

export function failureOf(work: Promise<unknown>) {
  return work.then(
    () => Promise.reject(new Error("It succeeded.")),
    (error) => error,
  );
}

export function configMap(namespace: string, name: string, data = {}, metadata = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name, ...metadata }, data };
}

export function deployment(namespace: string, image: string, spec = {}, app = "web") {
  const template = { metadata: { labels: { app } }, spec: { containers: [{ name: "web", image }] } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { namespace, name: "web" },
    spec: { selector: { matchLabels: { app } }, template, ...spec },
  };
}
