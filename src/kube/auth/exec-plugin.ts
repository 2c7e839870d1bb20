import { execa } from "execa";
import { z } from "zod";
import { PermanentError, TransientError } from "../../model/errors.ts";
import type { ClusterAccess, ClusterCredential } from "./access.ts";
import type { ExecEntry } from "./kubeconfig-file.ts";

const defaultTimeoutMs = 60_000;
/** For a plugin that may have asked a person for something. A device code lasts about this long. */
const signInTimeoutMs = 15 * 60_000;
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

/** The terminal of a command that talks to clusters itself. A worker has none. */
export interface PluginTerminal {
  /** Whether a person can type on standard input. */
  takesInput: boolean;
  /** Leaves the terminal to a plugin while `work` lasts. Those that are `interactive` take turns. */
  lend<T>(interactive: boolean, work: (show: (text: string) => void) => Promise<T>): Promise<T>;
}

interface PluginRun {
  cluster: string;
  access: ClusterAccess;
  signal: AbortSignal;
  terminal?: PluginTerminal | undefined;
  timeoutMs?: number;
}

/** Runs a kubeconfig's credential plugin. What it prints on standard output is never quoted. */
export async function runExecPlugin(exec: ExecEntry, run: PluginRun): Promise<ClusterCredential> {
  const { cluster, terminal } = run;
  const plugin = `The credential plugin ${exec.command} for cluster ${cluster}`;
  const interactive = !!terminal?.takesInput && exec.interactiveMode !== "Never";
  if (exec.interactiveMode === "Always" && !interactive) {
    const lack = terminal ? "but standard input is none" : "which a worker lacks";
    throw new PermanentError(`${plugin} needs a terminal, ${lack}. Use another interactiveMode.`);
  }
  const start = (show?: (text: string) => void): Promise<string> =>
    outputOf(exec, { ...run, plugin, interactive, show });
  return readCredential(await (terminal ? terminal.lend(interactive, start) : start()), plugin);
}

interface Attendance {
  /** How messages name it. */
  plugin: string;
  interactive: boolean;
  show: ((text: string) => void) | undefined;
}

async function outputOf(exec: ExecEntry, run: PluginRun & Attendance): Promise<string> {
  const { plugin, interactive, show, access, signal } = run;
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(access) : undefined };
  const env = {
    ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
  signal.throwIfAborted();
  const child = execa(exec.command, exec.args, {
    env,
    stdin: interactive ? "inherit" : "ignore",
    cancelSignal: signal,
    killSignal: "SIGKILL",
    maxBuffer: 2 ** 20,
    reject: false,
  });
  let limitMs = 0;
  let timer: NodeJS.Timeout | undefined;
  let isLate = false;
  const allow = (ms: number): void => {
    clearTimeout(timer);
    limitMs = ms;
    timer = setTimeout(() => {
      isLate = true;
      child.kill();
      // What a script has started outlives it, and would keep the pipes open.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    }, ms);
  };
  allow(interactive ? signInTimeoutMs : (run.timeoutMs ?? defaultTimeoutMs));
  if (show) {
    const decoder = new TextDecoder();
    child.stderr.on("data", (chunk: Buffer) => show(decoder.decode(chunk, { stream: true })));
    child.stderr.once("data", () => allow(signInTimeoutMs));
  }
  const result = await child;
  clearTimeout(timer);
  signal.throwIfAborted();
  const said = result.stderr.trim().slice(-1000);
  if (isLate) throw new TransientError(`${plugin} did not finish in ${limitMs / 1000}s. ${said}`.trim());
  if (!result.failed) return result.stdout;
  if (result.code === "ENOENT")
    throw new PermanentError(`${plugin} is not installed. ${exec.installHint ?? "Put it on PATH."}`);
  const Failure = networkTrouble.test(said) ? TransientError : PermanentError;
  throw new Failure(`${plugin} failed (${result.signal ?? result.exitCode ?? result.code}). ${said}`.trim());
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
