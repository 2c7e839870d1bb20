import { connect, type Socket } from "node:net";
import { connect as connectWithTls } from "node:tls";
import { AbstractConnector, type RedisOptions, SentinelConnector } from "ioredis";
import type { RedisAddress } from "./address.ts";
import type { Info, Sockets } from "./sockets.ts";

type Emit = (type: string, error: Error) => void;
type Connector = new (options: RedisOptions) => AbstractConnector;

/** Opens a socket to a host and port, or to the path that `socket` gives. */
class DirectConnector extends AbstractConnector {
  constructor(
    private readonly options: RedisOptions,
    private readonly socket?: () => Promise<string>,
  ) {
    super(options.disconnectTimeout ?? 0);
  }

  async connect(): Promise<Socket> {
    this.connecting = true;
    const { host, port = 0, family, tls } = this.options;
    const path = await this.socket?.();
    // ioredis knows this text as the end of a connection that was closed on purpose.
    if (!this.connecting) throw new Error("Connection is closed.");
    const to = path === undefined ? { host, port, family } : { path };
    this.stream = survivingErrors(tls ? connectWithTls(Object.assign(to, tls)) : connect(to));
    return this.stream;
  }
}

/**
 * The connector that enters each of its sockets in `sockets`. As an option of a connection it passes to
 * the duplicates that BullMQ's workers block on, which nothing else can reach.
 */
export function connectorFor({ options, socket }: RedisAddress, sockets: Sockets): Connector {
  if (!options.sentinels) {
    return class extends DirectConnector {
      constructor(options: RedisOptions) {
        super(options, socket);
      }

      override async connect(): Promise<Socket> {
        return sockets.add(await super.connect());
      }

      override check(info: Info): boolean {
        return sockets.admit(this, this.stream, info);
      }
    };
  }
  return class extends SentinelConnector {
    #emit: Emit | undefined;

    constructor(options: RedisOptions) {
      super(options);
      // No option reaches the connections to the sentinels themselves, to give them a connector or to hear
      // why one has failed. Those that have `options` only listen for announcements.
      const connectToSentinel = Reflect.get(this, "connectToSentinel").bind(this);
      Reflect.set(this, "connectToSentinel", (endpoint: object, options?: RedisOptions) =>
        connectToSentinel(endpoint, { ...options, Connector: DirectConnector, disconnectTimeout: 0 }).on(
          "error",
          (error: Error) => options || this.#emit?.("error", error),
        ),
      );
    }

    override async connect(emit: Emit): Promise<Socket> {
      this.#emit = emit;
      return sockets.add(survivingErrors(await super.connect(emit)));
    }

    override check(info: Info): boolean {
      return sockets.admit(this, this.stream, info);
    }
  };
}

/**
 * ioredis hears only a socket's first error. A TLS socket that is closed during its handshake reports
 * several, and the second would end the process.
 */
function survivingErrors(socket: Socket): Socket {
  return socket.on("error", () => {});
}
