import { z } from "zod";
import { sha256 } from "../model/digest.ts";
import { PermanentError } from "../model/errors.ts";
import { isDigest } from "../model/image-reference.ts";
import { nameOf, verifyDigest } from "./blobs.ts";
import type { RepositoryClient } from "./client.ts";
import { readJson, registryError } from "./reply.ts";

/** Unless indexes are accepted, a registry answers with one platform's manifest instead. */
const accept = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

const maxBytes = 4 * 2 ** 20;
const deepestIndex = 3;

const Descriptor = z.object({
  mediaType: z.string().default(""),
  digest: z.string().refine(isDigest),
  size: z.number().nonnegative().optional(),
  annotations: z.record(z.string(), z.string()).nullish(),
});
export type Descriptor = z.infer<typeof Descriptor>;

export const OciManifest = z.object({ config: Descriptor.optional(), layers: z.array(Descriptor) });
export type OciManifest = z.infer<typeof OciManifest>;

const Platform = z.object({ os: z.string(), architecture: z.string() }).partial();
const Index = z.object({ manifests: z.array(Descriptor.extend({ platform: Platform.nullish() })) });

/** The digest of what a tag names (for several platforms, their index), or nothing if there is no such tag. */
export async function digestOfTag(client: RepositoryClient, tag: string): Promise<string | undefined> {
  const target = `manifests/${tag}`;
  // Docker Hub counts a GET against the pull limit, and a HEAD not.
  const head = await client.request(target, { method: "HEAD", headers: { accept }, maxBytes });
  const announced = head.headers["docker-content-digest"] ?? "";
  if (head.status === 200 && isDigest(announced)) return announced;
  const reply = head.status === 200 ? await client.request(target, { headers: { accept }, maxBytes }) : head;
  if (reply.status === 404) return undefined;
  if (reply.status !== 200) throw registryError(client.repository.host, reply);
  return `sha256:${sha256(reply.body)}`;
}

export async function hasManifest(client: RepositoryClient, digest: string): Promise<boolean> {
  return (await digestOfTag(client, digest)) !== undefined;
}

/** A verified manifest, or nothing if the repository has none. For an index, that of one platform. */
export async function getManifest(
  client: RepositoryClient,
  digest: string,
  depth = 0,
): Promise<OciManifest | undefined> {
  const name = nameOf(client, digest);
  const reply = await client.request(`manifests/${digest}`, { headers: { accept }, maxBytes, what: name });
  if (reply.status === 404) return undefined;
  if (reply.status !== 200) throw registryError(client.repository.host, reply);
  verifyDigest(reply.body, digest, name);
  const content = readJson(reply.body, z.union([OciManifest, Index]));
  if (!content) throw new PermanentError(`${name} is not an OCI or Docker (version 2) manifest.`);
  if ("layers" in content) return content;
  const chosen = choosePlatform(content);
  const manifest = chosen && depth < deepestIndex && (await getManifest(client, chosen.digest, depth + 1));
  if (!manifest) throw new PermanentError(`${name} is an index that leads to no manifest. Push it again.`);
  return manifest;
}

/** The same on every worker, whatever it runs on. Attestations have the platform `unknown`. */
function choosePlatform({ manifests }: z.infer<typeof Index>): Descriptor | undefined {
  return (
    manifests.find(({ platform }) => platform?.os === "linux" && platform.architecture === "amd64") ??
    manifests.find(({ platform }) => platform?.os !== "unknown")
  );
}
