import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { listenOnFreePort, loopback } from "../../src/sandbox/ports.ts";
import { answerGit } from "../git-http.ts";
import { inject } from "../relay.ts";
import { imageTag } from "./content.ts";
import { Traps } from "./traps.ts";

export interface Login {
  username: string;
  password: string;
}

/** A server that wants a login. A trap gives the status that it fails with. */
export interface Host {
  address: string;
  traps: Traps<IncomingMessage, number | undefined>;
  close(): void;
}

type Handler = (incoming: IncomingMessage, response: ServerResponse) => Promise<void>;

export function startGitHost(root: string, login: Login): Promise<Host> {
  return startHost(login, (incoming, response) => answerGit(root, incoming, response));
}

/** Stands before the sandbox's registry, where it first pushes the one image that the lanes use. */
export async function startRegistryHost(upstream: string, name: string, login: Login): Promise<Host> {
  const mediaType = "application/vnd.oci.image.manifest.v1+json";
  const config = {
    mediaType: "application/vnd.oci.empty.v1+json",
    digest: `sha256:${"0".repeat(64)}`,
    size: 2,
  };
  const pushed = await fetch(`http://${upstream}/v2/${name}/manifests/${imageTag}`, {
    method: "PUT",
    headers: { "content-type": mediaType },
    body: JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [] }),
  });
  if (!pushed.ok) throw new Error(`The registry refused an image: ${await pushed.text()}`);
  return startHost(login, async ({ method, url, headers }, response) => {
    const [answer] = await once(request(`http://${upstream}${url}`, { method, headers }).end(), "response");
    await pipeline(answer, response.writeHead(answer.statusCode, answer.headers));
  });
}

async function startHost({ username, password }: Login, answer: Handler): Promise<Host> {
  const traps = new Traps<IncomingMessage, number | undefined>();
  const authorization = `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
  const handle: Handler = async (incoming, response) => {
    if (incoming.headers.authorization !== authorization)
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="chaos"' }).end();
    const status = await traps.spring(incoming);
    if (!status) return answer(incoming, response);
    // As a careless server would, it repeats what it was sent.
    const text = JSON.stringify({ errors: [{ code: "UNKNOWN", message: `${password} (${authorization})` }] });
    inject(response, { status, text });
  };
  const server = createServer(
    (incoming, response) => void handle(incoming, response).catch(() => response.destroy()),
  );
  const address = `${loopback}:${await listenOnFreePort(server)}`;
  return { address, traps, close: () => server.close().closeAllConnections() };
}
