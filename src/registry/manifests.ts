import { sha256 } from "../model/digest.ts";
import { isDigest } from "../model/image-reference.ts";
import type { RepositoryClient } from "./client.ts";
import { refusal } from "./reply.ts";

/** Unless indexes are accepted, a registry answers with one platform's manifest instead. */
const accept = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

const maxBytes = 4 * 2 ** 20;

/** The digest of what a tag names (for several platforms, their index), or nothing if there is no such tag. */
export async function digestOfTag(client: RepositoryClient, tag: string): Promise<string | undefined> {
  const target = `manifests/${tag}`;
  // Docker Hub counts a GET against the pull limit, and a HEAD not.
  const head = await client.request(target, { method: "HEAD", headers: { accept }, maxBytes });
  const announced = head.headers["docker-content-digest"] ?? "";
  if (head.status === 200 && isDigest(announced)) return announced;
  const reply = head.status === 200 ? await client.request(target, { headers: { accept }, maxBytes }) : head;
  if (reply.status === 404) return undefined;
  if (reply.status !== 200) throw refusal(client.repository.host, reply);
  return `sha256:${sha256(reply.body)}`;
}
