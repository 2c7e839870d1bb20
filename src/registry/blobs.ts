import { createHash } from "node:crypto";
import { PermanentError } from "../model/errors.ts";
import type { RepositoryClient } from "./client.ts";
import { registryError } from "./reply.ts";

/** A blob whose content matches its digest, or nothing if the repository has none. */
export async function getBlob(
  client: RepositoryClient,
  digest: string,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const reply = await client.request(`blobs/${digest}`, { maxBytes, what: nameOf(client, digest) });
  if (reply.status === 404) return undefined;
  if (reply.status !== 200) throw registryError(client.repository.host, reply);
  verifyDigest(reply.body, digest, nameOf(client, digest));
  return reply.body;
}

export async function hasBlob(client: RepositoryClient, digest: string): Promise<boolean> {
  const reply = await client.request(`blobs/${digest}`, { method: "HEAD", maxBytes: 0 });
  if (reply.status !== 200 && reply.status !== 404) throw registryError(client.repository.host, reply);
  return reply.status === 200;
}

export function verifyDigest(
  content: Buffer,
  digest: string,
  name: string,
  advice = "Publish it again, and check any proxy on the way.",
): void {
  const [algorithm] = digest.split(":");
  if (algorithm !== "sha256" && algorithm !== "sha512")
    throw new PermanentError(`${name} cannot be verified: only sha256 and sha512 digests can.`);
  const actual = `${algorithm}:${createHash(algorithm).update(content).digest("hex")}`;
  if (actual === digest) return;
  throw new PermanentError(
    `${name} fails its digest: the ${content.length} bytes that arrived have ${actual}. ${advice}`,
  );
}

/** How messages name a manifest or a blob. */
export function nameOf({ repository }: RepositoryClient, digest: string): string {
  return `${repository.id}@${digest}`;
}
