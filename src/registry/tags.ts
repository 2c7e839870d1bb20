import { z } from "zod";
import { PermanentError, TransientError } from "../model/errors.ts";
import { isTag } from "../model/image-reference.ts";
import type { RepositoryClient } from "./client.ts";
import { type RegistryReply, readJson, registryError } from "./reply.ts";

export const mostTags = 250_000;
const mostPages = 10_000;
/** The largest page that Amazon ECR accepts. */
const pageSize = 1000;
/** Some registries ignore the page size and send everything. */
const maxBytes = 32 * 2 ** 20;

const Page = z.object({ name: z.string().optional(), tags: z.array(z.string()).nullable().optional() });

/** All tags of a repository, sorted, or nothing if there is no such repository. Never part of them. */
export async function listTags(client: RepositoryClient): Promise<string[] | undefined> {
  const { host, id } = client.repository;
  const tags = new Set<string>();
  const visited = new Set<string>();
  let next: string | undefined = `tags/list?n=${pageSize}`;
  while (next !== undefined) {
    if (visited.has(next) || visited.size >= mostPages) {
      throw new PermanentError(`the pages of tags of ${id} do not end.`);
    }
    visited.add(next);
    const reply = await client.request(next, { headers: { accept: "application/json" }, maxBytes });
    if (reply.status === 404 && visited.size === 1) return undefined;
    if (reply.status !== 200) throw registryError(host, reply);
    const page = readJson(reply.body, Page);
    if (page?.name === undefined && page?.tags === undefined) {
      throw new TransientError(`${host} answered with something other than a list of tags.`);
    }
    const listed = page.tags ?? [];
    const known = tags.size;
    for (const tag of listed) tags.add(tag);
    if (tags.size > mostTags) throw new PermanentError(`${id} has more than the limit of ${mostTags} tags.`);
    // Some registries cut the list at the page size without sending a link, and start over after the end.
    const mayBeCut = listed.length === pageSize && tags.size > known;
    const afterLast = `tags/list?n=${pageSize}&last=${encodeURIComponent(listed.at(-1) ?? "")}`;
    next = nextLink(reply, host) ?? (mayBeCut ? afterLast : undefined);
  }
  return [...tags].filter(isTag).sort();
}

function nextLink({ headers, url }: RegistryReply, host: string): string | undefined {
  const links = [...(headers.link ?? "").matchAll(/<([^<>]*)>([^<]*)/g)];
  const [, target] = links.find(([, , parameters = ""]) => /\brel="?next\b/i.test(parameters)) ?? [];
  if (target === undefined) return undefined;
  if (!URL.canParse(target, url.href)) throw new PermanentError(`${host} sent a broken link to more tags.`);
  return new URL(target, url).href;
}
