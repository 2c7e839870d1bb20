import { spawn } from "node:child_process";
import { createServer } from "node:net";
import { basename, dirname } from "node:path";
import { listenOnFreePort, loopback } from "../src/sandbox/ports.ts";
import type { Repository } from "./repository.ts";
import type { Rig } from "./rig.ts";

export interface GitServer {
  url: string;
  /** Each look at the repository over the network is one. */
  connections: number;
  /** While set, connections are dropped. */
  down: boolean;
}

/** Serves a repository on loopback through the real `git daemon`. */
export async function serveGit(rig: Rig, { directory }: Repository): Promise<GitServer> {
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    state.connections++;
    const args = [
      "daemon",
      "--inetd",
      "--export-all",
      "--log-destination=none",
      `--base-path=${dirname(directory)}`,
    ];
    if (!state.down) spawn("git", args, { stdio: [socket, socket, "ignore"] });
    socket.destroy();
  });
  rig.onClose(() => server.close());
  const url = `git://${loopback}:${await listenOnFreePort(server)}/${basename(directory)}`;
  const state = { url, connections: 0, down: false };
  return state;
}
