import { once } from "node:events";
import { createServer, type Server } from "node:net";

export const loopback = "127.0.0.1";

/** Listens on a loopback port that the system chooses, and gives its number. */
export async function listenOnFreePort(server: Server): Promise<number> {
  await once(server.listen(0, loopback), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The server has no TCP address.");
  return address.port;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnFreePort(server);
  await once(server.close(), "close");
  return port;
}
