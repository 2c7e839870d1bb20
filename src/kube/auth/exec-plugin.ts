import { execFile } from "node:child_process";
import { z } from "zod";
import { PermanentError, TransientError } from "../../model/errors.ts";
import type { ClusterAccess, ClusterCredential } from "./access.ts";
import type { ExecEntry } from "./kubeconfig-file.ts";

/** Long enough to sign in through a browser. */
const defaultTimeoutMs = 60_000;
const networkTrouble =
  /timed? ?out|connection (refused|reset)|could not connect|no such host|temporar|throttl/i;

const ExecCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.coerce.date().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

interface PluginRun {
  cluster: string;
  access: ClusterAccess;
  signal: AbortSignal;
  timeoutMs?: number;
}

/** Runs a kubeconfig's credential plugin. What it prints on standard output is never quoted. */
export async function runExecPlugin(exec: ExecEntry, run: PluginRun): Promise<ClusterCredential> {
  const { cluster, access, signal, timeoutMs = defaultTimeoutMs } = run;
  const plugin = `The credential plugin ${exec.command} for cluster ${cluster}`;
  if (exec.interactiveMode === "Always") {
    throw new PermanentError(
      `${plugin} needs a terminal, which a worker lacks. Use another interactiveMode.`,
    );
  }
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo(access) : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
  const output = await new Promise<string>((resolve, reject) => {
    const options = { env, signal, timeout: timeoutMs, killSignal: "SIGKILL" } as const;
    execFile(exec.command, exec.args, options, (error, stdout, stderr) => {
      const said = stderr.trim().slice(-1000);
      if (!error) return resolve(stdout);
      if (error.code === "ENOENT") {
        return reject(
          new PermanentError(`${plugin} is not installed. ${exec.installHint ?? "Put it on PATH."}`),
        );
      }
      if (error.killed) {
        return reject(new TransientError(`${plugin} did not finish in ${timeoutMs / 1000}s. ${said}`.trim()));
      }
      const Failure = networkTrouble.test(said) ? TransientError : PermanentError;
      reject(new Failure(`${plugin} failed (${error.signal ?? error.code}). ${said}`.trim()));
    }).stdin?.end();
  });
  return readCredential(output, plugin);
}

function readCredential(output: string, plugin: string): ClusterCredential {
  try {
    const { status } = ExecCredential.parse(JSON.parse(output));
    return {
      authorization: status.token ? `Bearer ${status.token}` : undefined,
      cert: status.clientCertificateData || undefined,
      key: status.clientKeyData || undefined,
      expiresAt: status.expirationTimestamp?.getTime(),
    };
  } catch {
    throw new PermanentError(`${plugin} printed no ExecCredential with a token, or a certificate and key.`);
  }
}

function clusterInfo({ cluster, ca }: ClusterAccess): object {
  const { extensions, "certificate-authority": _, ...settings } = cluster;
  return {
    ...settings,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
