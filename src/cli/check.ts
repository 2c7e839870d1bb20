import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { Clusters } from "../kube/clusters.ts";
import { messageOf } from "../model/errors.ts";
import { ExitStatus } from "./exit-status.ts";
import { addKubeconfigFlags, type KubeconfigFlags } from "./flags.ts";
import { specsWithoutSource } from "./from-source.ts";
import { examples } from "./help.ts";
import type { Terminal } from "./output/terminal.ts";
import { count, type Style, styled, table } from "./output/text.ts";
import { place } from "./placement.ts";
import type { Session } from "./session.ts";
import { withSession } from "./session.ts";

interface Check {
  name: string;
  state: "ok" | "warning" | "failed";
  message: string;
}

const styles: Record<Check["state"], Style> = { ok: "green", warning: "yellow", failed: "red" };
const clusterTimeoutMs = 10_000;

export function define(command: Command, terminal: Terminal): void {
  command.description(
    "Check the config, its secrets, programs, Redis, workers and clusters. It changes nothing.",
  );
  addKubeconfigFlags(command);
  examples(command, { "towline check --config production.yaml": "check a config before workers get it" });
  command.action((flags: KubeconfigFlags) =>
    withSession(command, terminal, async (session) => {
      const { config, configFile } = session;
      const contents = `${count(config.apps.size, "app")}, ${count(config.clusters.size, "cluster")}`;
      const groups = await Promise.all([
        [ok("config", configFile ? `${configFile}: ${contents}` : "no towline.yaml here, so the defaults")],
        checkSecrets(config),
        checkPrograms(session),
        checkRedis(session),
        checkClusters(session, flags),
      ]);
      const checks = groups.flat().map((check) => ({ ...check, message: hideIfFailed(terminal, check) }));
      const rows = checks.map(({ name, state, message }) => [styled(styles[state], state), name, message]);
      terminal.result({ checks }, table(rows));
      if (checks.some(({ state }) => state === "failed")) terminal.status = ExitStatus.failed;
    }),
  );
}

function ok(name: string, message: string): Check {
  return { name, state: "ok", message };
}

function hideIfFailed(terminal: Terminal, { state, message }: Check): string {
  return state === "ok" ? message : terminal.secrets.hide(message);
}

async function attempt(name: string, work: () => Promise<Check[]>): Promise<Check[]> {
  return work().catch((error: unknown) => [{ name, state: "failed", message: messageOf(error) }]);
}

async function checkSecrets({ secrets }: Config): Promise<Check[]> {
  const results = await Promise.all(
    secrets.map((secret) =>
      attempt("secret", async () => {
        secret.reveal();
        return [];
      }),
    ),
  );
  const failures = results.flat();
  return failures.length > 0 || secrets.length === 0
    ? failures
    : [ok("secrets", `${secrets.length} readable`)];
}

/** A missing program fails only where this process is sure to need it; workers elsewhere have their own. */
async function checkPrograms({ config, programs, embedded }: Session): Promise<Check[]> {
  const specs = [...config.apps.values()].flat();
  const installs = specs.flatMap((spec) => spec.installs);
  const wanted = [
    ...(embedded ? [{ names: ["redis-server"], needed: true }] : []),
    { names: ["git"], needed: [...specs, ...installs].some(({ source }) => source?.kind === "git") },
    { names: ["kustomize", "kubectl"], needed: installs.some(({ recipe }) => recipe?.kind === "kustomize") },
  ];
  return Promise.all(
    wanted.map(async ({ names, needed }): Promise<Check> => {
      const [name = ""] = names;
      const file = (await Promise.all(names.map((each) => programs.find(each)))).find(Boolean);
      const message = 'not installed. Put it on PATH, or run "towline tools install".';
      return file ? ok(name, file) : { name, state: needed && embedded ? "failed" : "warning", message };
    }),
  );
}

function checkRedis(session: Session): Promise<Check[]> {
  return attempt("redis", async () => {
    const { version, warnings } = await (await session.pipeline()).inspectRedis();
    const pools = session.embedded ? [] : await (await session.client()).pools();
    return [
      ok("redis", `${version}${session.embedded ? ", embedded" : ""}`),
      ...warnings.map((message): Check => ({ name: "redis", state: "warning", message })),
      ...pools.map(({ stage, workers, queued }): Check => {
        const name = `${stage} pool`;
        if (workers > 0) return ok(name, `${count(workers, "worker")}, ${queued} queued`);
        return { name, state: "warning", message: `no worker. Start one with "towline worker ${stage}".` };
      }),
    ];
  });
}

async function checkClusters(session: Session, flags: KubeconfigFlags): Promise<Check[]> {
  const { config } = session;
  const implicit = [...config.apps.values()].flat().find(({ implicitTarget }) => implicitTarget);
  const [example] = implicit
    ? [implicit]
    : config.clusters.size === 0 && session.embedded
      ? specsWithoutSource("any", undefined)
      : [];
  const unplaced = example
    ? await attempt("cluster", () => place(session, example, flags).then(() => []))
    : [];
  const clusters = new Clusters();
  const checks = [...config.clusters].map(([name, access]) =>
    attempt(`cluster ${name}`, async () => {
      const kubeconfig = access.kubeconfig ?? flags.kubeconfig;
      session.setCluster(name, { kubeconfig });
      const cluster = await clusters.open(name, config);
      const signal = AbortSignal.timeout(clusterTimeoutMs);
      const { version } = await cluster.facts(signal).catch((error: unknown) => {
        throw signal.aborted ? new Error(`no answer within ${clusterTimeoutMs / 1000}s.`) : error;
      });
      return [ok(`cluster ${name}`, `Kubernetes ${version}`)];
    }),
  );
  return [...unplaced, ...(await Promise.all(checks)).flat()];
}
