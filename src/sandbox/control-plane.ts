import { generateKeyPair, randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { Api, type Credentials } from "./api.ts";
import { kubeconfigFor } from "./kubeconfig.ts";
import type { KeyPair } from "./log-server.ts";
import { freePort, loopback } from "./ports.ts";
import type { Servers } from "./servers.ts";

export interface ControlPlane {
  credentials: Credentials;
  keyPair: KeyPair;
  kubeconfig: string;
  auditLog: string;
}

const controllers = [
  "clusterrole-aggregation",
  "cronjob",
  "daemonset",
  "deployment",
  "garbagecollector",
  "job",
  "namespace",
  "pv-protection",
  "pvc-protection",
  "replicaset",
  "replicationcontroller",
  "serviceaccount",
  "statefulset",
  "ttl-after-finished",
];

/** Every request but those of the sandbox's own parts. */
const auditPolicy = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived", "ResponseStarted"],
  rules: [{ level: "None", users: ["sandbox", "system:apiserver"] }, { level: "Metadata" }],
};

/** Starts etcd, the API server and the controllers. The credentials given back are the sandbox's own. */
export async function startControlPlane(servers: Servers, directory: string): Promise<ControlPlane> {
  const file = (name: string): string => join(directory, name);
  const write = (name: string, text: string): Promise<void> => writeFile(file(name), text, { mode: 0o600 });
  const tokens = { admin: randomBytes(24).toString("hex"), sandbox: randomBytes(24).toString("hex") };
  const tokenLines = Object.entries(tokens).map(
    ([user, token]) => `${token},${user},${user},system:masters\n`,
  );
  await write("tokens.csv", tokenLines.join(""));
  await write("service-accounts.key", await signingKey());
  await write("audit-policy.json", JSON.stringify(auditPolicy));

  const etcd = `http://${loopback}:${await freePort()}`;
  const peer = `http://${loopback}:${await freePort()}`;
  const store = await servers.start("etcd", [], {
    "data-dir": file("etcd"),
    "listen-client-urls": etcd,
    "advertise-client-urls": etcd,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    // A lone member elects itself only after this timeout.
    "heartbeat-interval": 20,
    "election-timeout": 100,
  });
  await store.ready(async () => (await fetch(`${etcd}/health`)).ok, servers.signal);

  const port = await freePort();
  const apiServer = await servers.start("kube-apiserver", [], {
    "etcd-servers": etcd,
    "cert-dir": directory,
    "bind-address": loopback,
    "advertise-address": loopback,
    "secure-port": port,
    "endpoint-reconciler-type": "none",
    "token-auth-file": file("tokens.csv"),
    "authorization-mode": "RBAC",
    "allow-privileged": true,
    "service-account-key-file": file("service-accounts.key"),
    "service-account-signing-key-file": file("service-accounts.key"),
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-cluster-ip-range": "10.0.0.0/16",
    "kubelet-preferred-address-types": "InternalIP",
    "audit-policy-file": file("audit-policy.json"),
    "audit-log-path": file("audit.log"),
  });
  // The API server writes its certificate while it starts.
  const readCredentials = async (): Promise<Credentials> => ({
    server: `https://${loopback}:${port}`,
    ca: await readFile(file("apiserver.crt"), "utf8"),
    token: tokens.sandbox,
  });
  await apiServer.ready(async () => serves(await readCredentials(), "/readyz"), servers.signal);
  const credentials = await readCredentials();
  await write("kubeconfig", kubeconfigFor({ ...credentials, token: tokens.admin }));
  await write("controllers.kubeconfig", kubeconfigFor(credentials));

  const controllerManager = await servers.start("kube-controller-manager", [], {
    kubeconfig: file("controllers.kubeconfig"),
    controllers: controllers.join(","),
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 500,
    "kube-api-burst": 1000,
  });
  const firstSignOfLife = "/api/v1/namespaces/default/serviceaccounts/default";
  await controllerManager.ready(() => serves(credentials, firstSignOfLife), servers.signal);

  return {
    credentials,
    keyPair: { cert: credentials.ca, key: await readFile(file("apiserver.key"), "utf8") },
    kubeconfig: file("kubeconfig"),
    auditLog: file("audit.log"),
  };
}

async function signingKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}

async function serves(credentials: Credentials, path: string): Promise<boolean> {
  const api = new Api(credentials);
  return api.has(path).finally(() => api.close());
}
