import type { KubeconfigSecret } from "../../config/config.ts";
import { PermanentError } from "../../model/errors.ts";
import { type JsonMap, mapAt, stringAt } from "../../model/json.ts";
import type { KymaRemote } from "../../model/spec/spec.ts";
import type { Cluster } from "../cluster.ts";
import { objectRef } from "../wire.ts";
import { accessFor, type ClusterAccess } from "./access.ts";
import { chooseContext } from "./kubeconfig.ts";
import { type Kubeconfig, parseKubeconfig } from "./kubeconfig-file.ts";
import { ReadFiles } from "./read-files.ts";

const kymaNameLabel = "operator.kyma-project.io/kyma-name";

export interface StoredKubeconfig {
  bytes: Buffer;
  /** How messages name it. */
  origin: string;
}

export async function readNamedSecret(
  host: Cluster,
  { namespace, name, key }: KubeconfigSecret,
  signal: AbortSignal | undefined,
): Promise<StoredKubeconfig> {
  const secret = await host.get(objectRef("v1", "Secret", namespace, name), { signal });
  if (secret) return kubeconfigIn(secret, key, host);
  throw new PermanentError(
    `Cluster ${host.name} has no Secret ${namespace}/${name}, which is to hold a kubeconfig. Create it, or correct "secret" under "clusters".`,
  );
}

/** The Secret that has the label is the one read, whatever its name. */
export async function readKymaSecret(
  host: Cluster,
  { namespace, kymaName }: KymaRemote,
  signal: AbortSignal | undefined,
): Promise<StoredKubeconfig> {
  const labelSelector = `${kymaNameLabel}=${kymaName}`;
  const found = await host.list(
    { apiVersion: "v1", kind: "Secret", namespace },
    { labelSelector, limit: 5, signal },
  );
  const [secret, another] = found;
  if (secret && !another) return kubeconfigIn(secret, "config", host);
  const names = found.map((each) => stringAt(each, ["metadata", "name"])).join(", ");
  throw new PermanentError(
    `Namespace ${namespace} of cluster ${host.name} has ${secret ? `several Secrets (${names})` : "no Secret"} labelled ${labelSelector}. ` +
      "Exactly one must hold the remote cluster's kubeconfig.",
  );
}

function kubeconfigIn(secret: JsonMap, key: string, host: Cluster): StoredKubeconfig {
  const [namespace, name] = ["namespace", "name"].map((field) => stringAt(secret, ["metadata", field]));
  const origin = `Secret ${namespace}/${name} of cluster ${host.name}`;
  const data = stringAt(secret, ["data", key]);
  if (data) return { bytes: Buffer.from(data, "base64"), origin };
  const keys = Object.keys(mapAt(secret, ["data"]) ?? {}).join(", ") || "none";
  throw new PermanentError(`${origin} has no kubeconfig under the key "${key}". Its keys: ${keys}.`);
}

/** Whoever can write the Secret must not gain the worker's programs, files or service account by it. */
export async function accessFromSecret(
  { bytes, origin }: StoredKubeconfig,
  context: string | undefined,
  env: Record<string, string | undefined>,
): Promise<ClusterAccess> {
  const config = parseKubeconfig(bytes, origin);
  const [only, other] = config.contexts;
  if (!only) throw new PermanentError(`The kubeconfig in ${origin} has no context.`);
  const [field] = localReaches(config);
  if (field) {
    throw new PermanentError(
      `The kubeconfig in ${origin} has "${field}", but one from a Secret may not run programs or name local files. Give it a token or "-data" fields.`,
    );
  }
  const asked = context ?? config["current-context"] ?? (other ? undefined : only.name);
  const place = `in ${origin}`;
  return accessFor(config, chooseContext(config, asked, place), {
    origin: place,
    files: new ReadFiles(),
    env,
  });
}

function localReaches({ clusters, users }: Kubeconfig): string[] {
  const fields = [
    ...clusters.map(({ cluster }) => ({ "certificate-authority": cluster["certificate-authority"] })),
    ...users.map(({ user }) => ({
      exec: user.exec,
      tokenFile: user.tokenFile,
      "client-certificate": user["client-certificate"],
      "client-key": user["client-key"],
      "cmd-path": user["auth-provider"]?.config["cmd-path"],
      "idp-certificate-authority": user["auth-provider"]?.config["idp-certificate-authority"],
    })),
  ];
  return fields.flatMap((each) => Object.entries(each).flatMap(([field, value]) => (value ? field : [])));
}

/** The kubeconfig's secret values, which must be masked. */
export function credentialsIn({ user, key, proxy }: ClusterAccess): string[] {
  const oidc = user["auth-provider"]?.config ?? {};
  return [
    key,
    user.token,
    user.password,
    user.password && `${user.username}:${user.password}`,
    proxy && new URL(proxy).password,
    ...["id-token", "refresh-token", "client-secret"].map((name) => oidc[name]),
  ].flatMap((value) => value || []);
}
