import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { listenOnFreePort, loopback } from "../src/sandbox/ports.ts";
import { Repository } from "./repository.ts";
import { configMap, deployment } from "./samples.ts";

export type Manner = "silent" | "trickling";

export interface BadHost {
  /** With its port. */
  name: string;
  /** Requests that it has left hanging, and whose sender still waits. */
  hanging: number;
  close(): Promise<void>;
}

/** A host on loopback that never ends an answer. */
export async function startBadHost(manner: Manner): Promise<BadHost> {
  const server = createServer((_, response) => {
    host.hanging++;
    const drip = manner === "trickling" ? setInterval(() => response.write(" "), 100) : undefined;
    response.on("close", () => {
      host.hanging--;
      clearInterval(drip);
    });
  });
  const host: BadHost = {
    name: `${loopback}:${await listenOnFreePort(server)}`,
    hanging: 0,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
  return host;
}

export interface Trouble {
  manner: Manner;
  /** The config of the nth app that suffers from it. `local` is the URL of `troubledRepository`. */
  app(host: string, n: number, local: string): object;
}

/** Each way in which an app can come to wait for a bad host. */
export const troubles: Record<string, Trouble> = {
  "a silent git host": {
    manner: "silent",
    app: (host, n) => ({ source: { git: `http://${host}/${n}.git` } }),
  },
  "one silent repository": {
    manner: "silent",
    app: (host) => ({ source: { git: `http://${host}/all.git` } }),
  },
  "one commit of a silent repository": {
    manner: "silent",
    app: (host) => ({ source: { git: `http://${host}/all.git`, ref: "1".repeat(40) } }),
  },
  "a silent cluster": {
    manner: "silent",
    app: (_host, _n, git) => ({ source: { git, path: "plain" }, cluster: "bad" }),
  },
  "a trickling chart repository": {
    manner: "trickling",
    app: (host, n) => ({ installs: [{ helm: { repo: `http://${host}`, chart: `chart-${n}` } }] }),
  },
  "a trickling OCI artifact": {
    manner: "trickling",
    app: (host, n) => ({ source: { oci: `oci://${host}/app-${n}:1` } }),
  },
  "a trickling remote file": {
    manner: "trickling",
    app: (_host, _n, git) => ({ source: { git, path: "remote" } }),
  },
  "a silent image registry": {
    manner: "silent",
    app: (host, n, git) => ({ source: { git, path: `image-${n}` }, images: [{ image: `${host}/web-${n}` }] }),
  },
};

/** The files that `count` apps with one of the troubles read, and the config keys that they need. */
export async function troubledRepository(
  directory: string,
  host: string,
  count: number,
): Promise<{ repository: Repository; cluster: object; registries: object }> {
  const repository = await Repository.create(directory);
  const images = Array.from({ length: count }, (_, n) => [
    `image-${n}/web.json`,
    deployment(`${host}/web-${n}`),
  ]);
  await repository.commit({
    "plain/settings.json": configMap("1"),
    "remote/kustomization.yaml": `resources: ["http://${host}/objects.yaml"]\n`,
    ...Object.fromEntries(images),
  });
  const kubeconfig = join(directory, ".git", "kubeconfig");
  await writeFile(
    kubeconfig,
    JSON.stringify({
      "current-context": "bad",
      contexts: [{ name: "bad", context: { cluster: "bad", user: "bad" } }],
      clusters: [{ name: "bad", cluster: { server: `http://${host}` } }],
      users: [{ name: "bad", user: {} }],
    }),
  );
  return { repository, cluster: { kubeconfig }, registries: { [host]: { insecure: true } } };
}
