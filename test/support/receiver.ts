import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { eventually } from "./eventually.ts";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** An HTTP server that keeps what it is sent. `answer` gives a status, or nothing if it deals with the response. */
export async function receiver(
  answer: (count: number, response: ServerResponse) => number | undefined = () => 200,
) {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url ?? "", headers: request.headers, body: await text(request) });
    const status = answer(requests.length, response);
    if (status) response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  /** The bodies as JSON, once there are `count` or more. */
  const bodies = (count: number) =>
    eventually(() => {
      if (requests.length < count) throw new Error(`Only ${requests.length} of ${count} requests came.`);
      return requests.map(({ body }) => JSON.parse(body));
    });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, bodies };
}
