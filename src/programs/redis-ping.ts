import { connect, type NetConnectOpts } from "node:net";

/** False while nothing listens, and while the server is still loading its data. */
export function redisAnswers(address: NetConnectOpts): Promise<boolean> {
  return new Promise((resolve) => {
    const connection = connect(address);
    const settle = (answered: boolean): void => {
      connection.destroy();
      resolve(answered);
    };
    connection.setTimeout(1000, () => settle(false));
    connection.on("error", () => settle(false));
    connection.on("close", () => settle(false));
    connection.on("data", (reply) => settle(reply.toString().startsWith("+PONG")));
    connection.write("PING\r\n");
  });
}
