import type { Socket } from "node:net";

/** What Redis has answered to `INFO`. It is empty for a user who may not ask. */
export type Info = Record<string, string | undefined>;

/** The system accepts connections for a frozen Redis, and ioredis would wait for its greeting without end. */
const greetingMs = 5000;

/** Keeps all of a process's sockets on one primary. The connection of a socket that is dropped opens another. */
export class Sockets {
  /** Whether the last server to greet a socket was a replica. */
  metReplica = false;
  /** Each open socket's server, once that has greeted it. */
  readonly #open = new Map<Socket, string | undefined>();
  readonly #lastServers = new WeakMap<object, string>();

  add(socket: Socket): Socket {
    this.#open.set(socket, undefined);
    const timer = setTimeout(() => socket.bytesRead === 0 && socket.destroy(), greetingMs).unref();
    return socket.once("close", () => {
      clearTimeout(timer);
      this.#open.delete(socket);
      if (socket.bytesRead === 0) this.metReplica = false;
    });
  }

  /** Whether a connection may use the server that has greeted its new socket. If not, it tries again. */
  admit(connection: object, socket: Socket, info: Info): boolean {
    this.metReplica = info.role === "slave";
    if (this.metReplica) return false;
    const server = info.run_id ?? `${socket.remoteAddress}:${socket.remotePort}`;
    const former = this.#lastServers.get(connection);
    // A subscriber or a blocked worker would never notice that its server has been replaced.
    if (former !== undefined && former !== server) this.#drop((its) => its === former);
    this.#lastServers.set(connection, server);
    this.#open.set(socket, server);
    return true;
  }

  dropAll(): void {
    this.#drop((server) => server !== undefined);
  }

  #drop(matches: (server: string | undefined) => boolean): void {
    for (const [socket, server] of this.#open) if (matches(server)) socket.destroy();
  }
}
