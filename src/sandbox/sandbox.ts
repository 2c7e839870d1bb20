import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Programs } from "../programs/programs.ts";
import { Api } from "./api.ts";
import { startControlPlane } from "./control-plane.ts";
import type { Faults } from "./faults.ts";
import { SimulatedNode } from "./node.ts";
import { freePort, loopback } from "./ports.ts";
import { Servers } from "./servers.ts";

export interface SandboxOptions {
  /** Images that fail, besides those whose tag names a fault. */
  faults?: Faults | undefined;
  /** Gives up on starting. */
  signal?: AbortSignal | undefined;
}

export interface SandboxAddresses {
  /** Holds the data and each program's log, until the sandbox stops. */
  directory: string;
  /** The path of a cluster administrator's kubeconfig. */
  kubeconfig: string;
  server: string;
  /** `HOST:PORT` of a registry that speaks plain HTTP and asks for no credentials. */
  registry: string;
  auditLog: string;
}

export interface Sandbox {
  addresses: SandboxAddresses;
  /** Resolves when the sandbox stops working: with the reason, unless `stop` was the cause. */
  ended: Promise<Error | undefined>;
  /** Ends its programs and removes its directory. */
  stop(): Promise<void>;
}

export const sandboxPrograms = ["etcd", "kube-apiserver", "kube-controller-manager", "crane"] as const;

/** Starts an empty cluster and an empty registry, on free loopback ports. */
export async function startSandbox(programs: Programs, options: SandboxOptions = {}): Promise<Sandbox> {
  for (const name of sandboxPrograms) await programs.locate(name);
  const directory = await mkdtemp(join(tmpdir(), "towline-sandbox-"));
  const servers = new Servers(programs, directory, options.signal);
  let api: Api | undefined;
  let node: SimulatedNode | undefined;
  const stop = async (): Promise<void> => {
    node?.stop();
    await api?.close();
    await servers.stop();
    await rm(directory, { recursive: true, force: true });
  };
  try {
    const registry = await startRegistry(servers);
    const { credentials, keyPair, kubeconfig, auditLog } = await startControlPlane(servers, directory);
    api = new Api(credentials);
    node = new SimulatedNode(api, keyPair, options.faults ?? new Map());
    await node.start();
    const addresses = { directory, kubeconfig, server: credentials.server, registry, auditLog };
    return { addresses, ended: servers.ended(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function startRegistry(servers: Servers): Promise<string> {
  const address = `${loopback}:${await freePort()}`;
  const registry = await servers.start("crane", ["registry", "serve"], { address });
  await registry.ready(async () => (await fetch(`http://${address}/v2/`)).ok, servers.signal);
  return address;
}
