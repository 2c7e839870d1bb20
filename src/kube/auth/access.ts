import { UsageError } from "../../model/errors.ts";
import { proxyFromEnvironment } from "../proxy.ts";
import type { ClusterEntry, Kubeconfig, UserEntry } from "./kubeconfig-file.ts";
import type { ReadFiles } from "./read-files.ts";

/** All that a kubeconfig says about reaching one cluster. Certificates and keys are PEM text. */
export interface ClusterAccess {
  /** A URL without a trailing slash. It may have a path. */
  server: string;
  namespace: string;
  proxy: string | undefined;
  ca: string | undefined;
  cert: string | undefined;
  key: string | undefined;
  cluster: ClusterEntry;
  user: UserEntry;
}

interface Sources {
  /** How messages name the kubeconfig. */
  origin: string;
  files: ReadFiles;
  env: Record<string, string | undefined>;
}

export async function accessFor(
  config: Kubeconfig,
  contextName: string,
  sources: Sources,
): Promise<ClusterAccess> {
  const refuse = (problem: string): UsageError =>
    new UsageError(`Context "${contextName}" of the kubeconfig ${sources.origin} ${problem}.`);
  const context = config.contexts.find(({ name }) => name === contextName)?.context;
  const cluster = config.clusters.find(({ name }) => name === context?.cluster)?.cluster;
  const user = config.users.find(({ name }) => name === context?.user)?.user ?? {};
  if (!cluster?.server) throw refuse(`names the cluster "${context?.cluster ?? ""}", which has no server`);

  const pem = async (data?: string, path?: string): Promise<string | undefined> =>
    data
      ? Buffer.from(data, "base64").toString()
      : path && String(await sources.files.required(path, "certificate file"));
  const [ca, cert, key] = await Promise.all([
    pem(cluster["certificate-authority-data"], cluster["certificate-authority"]),
    pem(user["client-certificate-data"], user["client-certificate"]),
    pem(user["client-key-data"], user["client-key"]),
  ]);
  const insecure = cluster["insecure-skip-tls-verify"];
  if (ca && insecure)
    throw refuse("has both a certificate authority and insecure-skip-tls-verify. Remove one");
  if (cert && !key) throw refuse("has a client certificate but no client key");

  const server = parseUrl(cluster.server, ca || cert || insecure ? "https" : "http");
  if (!server || !/^https?:$/.test(server.protocol))
    throw refuse("has a server that is no HTTP or HTTPS URL");
  const proxyText = cluster["proxy-url"] ?? proxyFromEnvironment(server, sources.env);
  const proxy = proxyText === undefined ? undefined : parseUrl(proxyText, "http");
  if (proxyText !== undefined && !/^(https?|socks5):$/.test(proxy?.protocol ?? "")) {
    throw refuse("goes through a proxy whose URL is not http, https or socks5");
  }
  return {
    server: server.origin + server.pathname.replace(/\/+$/, ""),
    namespace: context?.namespace ?? "default",
    proxy: proxy?.href,
    ca,
    cert,
    key,
    cluster,
    user,
  };
}

function parseUrl(text: string, defaultScheme: string): URL | undefined {
  const url = text.includes("://") ? text : `${defaultScheme}://${text}`;
  return URL.canParse(url) ? new URL(url) : undefined;
}

export interface ClusterCredential {
  authorization?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** By this machine's clock. */
  expiresAt?: number | undefined;
}
