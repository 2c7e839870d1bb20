import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { PermanentError } from "../../../model/errors.ts";
import type { RepositoryClient } from "../../../registry/client.ts";
import { type RegistryReply, registryError } from "../../../registry/reply.ts";

export interface Relay {
  /** On loopback, with its port. */
  host: string;
  /** Its one repository, with the host. */
  repository: string;
  /** Other users of the machine can reach the port too. */
  token: string;
  /** What went wrong on the way to the registry. The relay tells its caller only that nothing is there. */
  errors: unknown[];
}

const readable = /^\/v2\/source\/((?:manifests|blobs|referrers)\/\w[\w.:-]*)(?:\?|$)/;
const passedHeaders = ["content-type", "docker-content-digest"];
const maxBytes = 16 * 2 ** 20;

/**
 * Serves one repository for reading. A program that asks it needs no credentials and follows no redirect, and the
 * mirrors, authorities and limits of the client all hold.
 */
export async function withRelay<T>(client: RepositoryClient, use: (relay: Relay) => Promise<T>): Promise<T> {
  const token = randomUUID();
  const errors: unknown[] = [];
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`)
      return response.writeHead(401, { "www-authenticate": 'Basic realm="relay"' }).end();
    if (request.url === "/v2/") return response.end();
    const reply = await forward(request, client).catch((error: unknown) => void errors.push(error));
    if (!reply) return response.writeHead(404).end();
    for (const name of passedHeaders) if (reply.headers[name]) response.setHeader(name, reply.headers[name]);
    return response.writeHead(200, { "content-length": reply.body.length }).end(reply.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const address = server.address();
    const host = `127.0.0.1:${typeof address === "object" && address?.port}`;
    return await use({ host, repository: `${host}/source`, token, errors });
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

async function forward(
  { url = "", headers: { accept = "*/*" } }: IncomingMessage,
  client: RepositoryClient,
): Promise<RegistryReply | undefined> {
  const [, target] = readable.exec(url) ?? [];
  if (!target) return undefined;
  const { host, id } = client.repository;
  const reply = await client.request(target, { headers: { accept }, maxBytes, what: "a signature" });
  // Registries without the referrers API refuse it in several ways.
  if ([400, 404, 405, 406].includes(reply.status)) return undefined;
  if (reply.status !== 200) throw registryError(host, reply);
  if (!target.startsWith("blobs/") && namesUrls(reply.body))
    throw new PermanentError(`${id} has a manifest with "urls", which lead out of the registry.`);
  return reply;
}

/** A client would look there for a layer that the registry lacks. Go reads a key in any case, and each time it occurs. */
function namesUrls(manifest: Buffer): boolean {
  const unescaped = manifest
    .toString()
    .replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
  return /"urls"\s*:\s*\[/iu.test(unescaped);
}
