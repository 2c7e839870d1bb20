import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { accessFor, type ClusterAccess } from "./access.ts";
import { anchorPaths, type Kubeconfig, mergeKubeconfigs, parseKubeconfig } from "./kubeconfig-file.ts";
import { ReadFiles } from "./read-files.ts";

/** The name of the context that stands for a pod's service account. */
export const inClusterContext = "in-cluster";

/** Where kubectl looks when no kubeconfig is named. */
export interface KubeconfigEnvironment {
  env: Record<string, string | undefined>;
  home: string;
  serviceAccountDirectory: string;
}

export function processEnvironment(): KubeconfigEnvironment {
  const serviceAccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";
  return { env: process.env, home: homedir(), serviceAccountDirectory };
}

/** The context that kubectl would use. */
export async function currentContext(
  kubeconfig?: string,
  environment: KubeconfigEnvironment = processEnvironment(),
): Promise<string> {
  const { config, origin } = await loadKubeconfig(kubeconfig, environment, new ReadFiles());
  return chooseContext(config, undefined, origin);
}

/** The namespace that kubectl would use. */
export async function contextNamespace(choice: Parameters<typeof loadAccess>[0]): Promise<string> {
  return (await loadAccess(choice, processEnvironment(), new ReadFiles())).namespace;
}

/** How to reach a context's cluster. `files` learns what the answer depends on. */
export async function loadAccess(
  { kubeconfig, context }: { kubeconfig?: string | undefined; context?: string | undefined },
  environment: KubeconfigEnvironment,
  files: ReadFiles,
): Promise<ClusterAccess> {
  const { config, origin } = await loadKubeconfig(kubeconfig, environment, files);
  return accessFor(config, chooseContext(config, context, origin), { origin, files, env: environment.env });
}

export function chooseContext(config: Kubeconfig, asked: string | undefined, origin: string): string {
  const names = [...new Set(config.contexts.map(({ name }) => name))];
  if (names.length === 0) {
    throw new UsageError(
      `No cluster is set up in ${origin}. Name a kubeconfig with --kubeconfig, $KUBECONFIG or "clusters" in the config, or start a local cluster with "towline sandbox".`,
    );
  }
  const context = asked ?? config["current-context"];
  if (context !== undefined && names.includes(context)) return context;
  const lacking = context === undefined ? "current context" : `context "${context}"`;
  throw new UsageError(`The kubeconfig ${origin} has no ${lacking}. Choose one of: ${names.join(", ")}.`);
}

async function loadKubeconfig(
  named: string | undefined,
  environment: KubeconfigEnvironment,
  files: ReadFiles,
): Promise<{ config: Kubeconfig; origin: string }> {
  const parse = (bytes: Buffer, path: string): Kubeconfig => anchorPaths(parseKubeconfig(bytes, path), path);
  if (named !== undefined) {
    return { config: parse(await files.required(named, "kubeconfig"), named), origin: named };
  }
  const listed = environment.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const paths = listed.length > 0 ? listed : [join(environment.home, ".kube", "config")];
  const configs = await Promise.all(
    paths.map(async (path) =>
      parse((await files.optional(resolve(path), "kubeconfig")) ?? Buffer.of(), path),
    ),
  );
  const ofPod = await serviceAccountKubeconfig(environment, files);
  return { config: mergeKubeconfigs([...configs, ...ofPod]), origin: paths.join(delimiter) };
}

/** Inside a pod, its service account in the form of a kubeconfig. */
async function serviceAccountKubeconfig(
  { env, serviceAccountDirectory: directory }: KubeconfigEnvironment,
  files: ReadFiles,
): Promise<Kubeconfig[]> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) return [];
  // A pod that mounts no service account has the variables but not the files.
  const namespace = await files.optional(join(directory, "namespace"), "service account");
  if (namespace === undefined) return [];
  const name = inClusterContext;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const context = { cluster: name, user: name, namespace: env.POD_NAMESPACE || String(namespace).trim() };
  return [
    {
      "current-context": name,
      clusters: [{ name, cluster: { server, "certificate-authority": join(directory, "ca.crt") } }],
      users: [{ name, user: { tokenFile: join(directory, "token") } }],
      contexts: [{ name, context }],
    },
  ];
}
