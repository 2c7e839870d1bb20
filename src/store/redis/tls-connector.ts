import { type ConnectionOptions, connect, type TLSSocket } from "node:tls";
import { AbstractConnector } from "ioredis";

const closingPatienceMs = 2000;

/**
 * ioredis hears only a socket's first error. A TLS socket that is closed during its handshake reports
 * several, and the second would end the process.
 */
export function tlsConnector(options: ConnectionOptions): new () => AbstractConnector {
  return class extends AbstractConnector {
    constructor() {
      super(closingPatienceMs);
    }

    async connect(): Promise<TLSSocket> {
      const socket = connect(options).on("error", () => {});
      this.stream = socket;
      return socket;
    }
  };
}
