import { dirname, resolve, sep } from "node:path";
import { z } from "zod";
import { yamlDocuments } from "../../formats/yaml/yaml.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import { stringifyJson } from "../../model/json.ts";

const text = z.string().optional();

const ClusterEntry = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().optional(),
  "tls-server-name": text,
  "proxy-url": text,
  "disable-compression": z.boolean().optional(),
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).optional(),
});
export type ClusterEntry = z.infer<typeof ClusterEntry>;

const ExecEntry = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string().default("")).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string().default("") })).default([]),
  installHint: text,
  provideClusterInfo: z.boolean().optional(),
  interactiveMode: text,
});
export type ExecEntry = z.infer<typeof ExecEntry>;

const UserEntry = z.object({
  token: text,
  tokenFile: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  username: text,
  password: text,
  as: text,
  "as-uid": text,
  "as-groups": z.array(z.string()).optional(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).optional(),
  exec: ExecEntry.optional(),
  "auth-provider": z.object({ name: z.string(), config: z.record(z.string(), text).default({}) }).optional(),
});
export type UserEntry = z.infer<typeof UserEntry>;

const ContextEntry = z.object({ cluster: text, user: text, namespace: text });
const name = z.string().default("");

const Kubeconfig = z.object({
  "current-context": text,
  clusters: z.array(z.object({ name, cluster: ClusterEntry.default({}) })).default([]),
  users: z.array(z.object({ name, user: UserEntry.default({}) })).default([]),
  contexts: z.array(z.object({ name, context: ContextEntry.default({}) })).default([]),
});
export type Kubeconfig = z.infer<typeof Kubeconfig>;

/** Reads one kubeconfig. Errors give a place and never quote the text, which holds credentials. */
export function parseKubeconfig(source: Uint8Array, origin: string): Kubeconfig {
  const result = Kubeconfig.safeParse(settingsIn(source, origin));
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join(".") || "top"}: ${message}`);
  throw new UsageError(`${origin} is not a kubeconfig (${problems.slice(0, 3).join("; ")}).`);
}

function settingsIn(source: Uint8Array, origin: string): unknown {
  try {
    const [first] = yamlDocuments(source, origin);
    // kubectl writes null and "" for what is not set.
    return JSON.parse(stringifyJson(first?.value ?? {}), (_, value) =>
      value === null || value === "" ? undefined : value,
    );
  } catch (error) {
    throw new UsageError(`The kubeconfig ${messageOf(error)}`);
  }
}

/** Makes the paths in a kubeconfig absolute. They start from the file that holds them. */
export function anchorPaths(config: Kubeconfig, file: string): Kubeconfig {
  const anchor = (path: string | undefined): string | undefined => path && resolve(dirname(file), path);
  // A bare command is looked up on PATH.
  const anchorCommand = (exec: ExecEntry): ExecEntry =>
    exec.command.includes(sep) ? { ...exec, command: resolve(dirname(file), exec.command) } : exec;
  return {
    ...config,
    clusters: config.clusters.map(({ name, cluster }) => ({
      name,
      cluster: { ...cluster, "certificate-authority": anchor(cluster["certificate-authority"]) },
    })),
    users: config.users.map(({ name, user }) => ({
      name,
      user: {
        ...user,
        tokenFile: anchor(user.tokenFile),
        "client-certificate": anchor(user["client-certificate"]),
        "client-key": anchor(user["client-key"]),
        exec: user.exec && anchorCommand(user.exec),
      },
    })),
  };
}

/** kubectl's rule: the first file to define a name, or the current context, wins it whole. */
export function mergeKubeconfigs(configs: readonly Kubeconfig[]): Kubeconfig {
  return {
    "current-context": configs.map((config) => config["current-context"]).find(Boolean),
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
  };
}
