import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Config } from "../config/config.ts";
import { Busy, TransientError } from "../model/errors.ts";
import { parseImageReference, type Repository } from "../model/image-reference.ts";
import { BlobId } from "../model/object.ts";
import type { DeployOptions } from "../model/options.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import { highestTag, type TagPolicy } from "../model/tags/policy.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Cache, Entry } from "../store/cache.ts";
import type { Registries, RegistryContext, RepositoryClient } from "./client.ts";
import { digestOfTag } from "./manifests.ts";
import { registryLimitName } from "./reply.ts";
import { listTags } from "./tags.ts";

const dayMs = 86_400_000;
/** A repository that is missing or empty is often one that CI is about to push to. */
const absentTtlMs = 10_000;
/** Part of the cache's key. Raise it when a policy comes to choose another tag from the same list. */
const choiceVersion = 2;

/** The tags are a blob of their own, which only a policy that is new to them has to load. */
const Listing = z.object({ tags: BlobId, count: z.number() });

export type TagChoice =
  | { found: "tag"; tag: string }
  | { found: "no match"; count: number }
  | { found: "no tags" | "no repository" };

/**
 * Every entry of a repository has the repository's epoch in its key. Dropping the epoch so drops them
 * for all credentials at once, and with them whatever a fill that is under way will store.
 */
function epochEntry(repositoryId: string): Entry<string> {
  return { kind: "tag-epochs", key: repositoryId, schema: z.string(), ttlMs: 7 * dayMs };
}

/** Forgets the tags and digests of one repository, however `image` spells it. */
export async function invalidateTags(cache: Cache, image: string): Promise<void> {
  await cache.delete(epochEntry(parseImageReference(image)?.repository.id ?? image));
}

/** The part of a stage's context that the tag cache uses. */
interface TagCacheContext extends RegistryContext {
  config: Pick<Config, "registries" | "tagCache">;
  spec: Pick<AppSpec, "poll">;
  deploy: { requestedAt: number; options: Pick<DeployOptions, "updateImages">; updateRepositories: string[] };
  now(): number;
  callHost<T>(name: string, limit: number, work: () => Promise<T>): Promise<T>;
}

/** One run's questions to registries, answered from the cache that all workers share. */
export class TagCache {
  readonly #answers = new Map<string, Promise<TagChoice>>();
  readonly #digests = new Map<string, Promise<string | undefined>>();
  readonly #turns = new Map<string, Promise<void>>();

  constructor(
    private readonly stores: { blobs: Blobs; cache: Cache },
    private readonly registries: Registries,
    private readonly context: TagCacheContext,
  ) {}

  choose(repository: Repository, policy: TagPolicy): Promise<TagChoice> {
    return once(this.#answers, `${repository.id} ${policy.description}`, () =>
      this.#choose(repository, policy),
    );
  }

  /** Nothing if the registry has no such tag. */
  digest(repository: Repository, tag: string): Promise<string | undefined> {
    const ask = (client: RepositoryClient): Promise<string | undefined> => digestOfTag(client, tag);
    return once(this.#digests, `${repository.id}:${tag}`, () =>
      this.#remember(
        repository,
        { kind: "digests", key: tag, schema: z.string(), isAbsent: () => false },
        ask,
      ),
    );
  }

  async #choose(repository: Repository, policy: TagPolicy): Promise<TagChoice> {
    const { blobs, cache } = this.stores;
    const listing = await this.#remember(
      repository,
      {
        kind: "tags",
        schema: Listing,
        isAbsent: ({ count }) => count === 0,
        intact: ({ tags }) => blobs.touch([tags]),
      },
      async (client) => {
        const tags = await listTags(client);
        return tags && { tags: await blobs.putJson(tags), count: tags.length };
      },
    );
    if (!listing) return { found: "no repository" };
    if (listing.count === 0) return { found: "no tags" };
    const key = [choiceVersion, listing.tags, policy.description];
    const { value: tag } = await cache.remember(
      { kind: "tag-choices", key, schema: z.string().nullable(), ttlMs: dayMs },
      async () => highestTag(await blobs.getJson(listing.tags, z.array(z.string())), policy) ?? null,
    );
    return tag === null ? { found: "no match", count: listing.count } : { found: "tag", tag };
  }

  async #remember<T>(
    repository: Repository,
    question: Question<T>,
    ask: (client: RepositoryClient) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const { cache } = this.stores;
    const { deploy, config } = this.context;
    const client = await this.registries.open(repository, this.context);
    const { value: epoch } = await cache.remember(epochEntry(repository.id), async () => randomUUID());
    const ttlMs = Math.max(Math.ceil(config.tagCache.ttlMs), 1);
    const notBefore = oldestAnswer(this.context);
    const entry: Entry<{ askedAt: number; answer?: T | undefined }> = {
      kind: question.kind,
      key: [client.viewpoint, epoch, question.key],
      schema: z.object({ askedAt: z.number(), answer: question.schema.optional() }),
      ttlMs: ({ answer }) =>
        answer === undefined || question.isAbsent(answer) ? Math.min(ttlMs, absentTtlMs) : ttlMs,
      usable: ({ askedAt, answer }) =>
        askedAt >= notBefore && (answer === undefined || (question.intact?.(answer) ?? true)),
    };
    const { value } = await cache.remember(entry, () =>
      // The clock may lag, but no run begins before its request.
      this.#inTurn(client, async () => ({
        askedAt: Math.max(this.context.now(), deploy.requestedAt),
        answer: await ask(client),
      })),
    );
    return value.answer;
  }

  /** A run takes one lease on a host, so it asks one thing at a time. Once the host falters, it asks no more. */
  #inTurn<T>({ repository: { host }, concurrency }: RepositoryClient, ask: () => Promise<T>): Promise<T> {
    const call = (): Promise<T> => this.context.callHost(registryLimitName(host), concurrency, ask);
    const answer = this.#turns.get(host)?.then(call) ?? call();
    const turn = answer.then(
      () => undefined,
      (error: unknown) =>
        error instanceof TransientError || error instanceof Busy ? Promise.reject(error) : undefined,
    );
    // The last turn has no one to hand its failure to. The asker gets it through `answer`.
    turn.catch(() => undefined);
    this.#turns.set(host, turn);
    return answer;
  }
}

/** When an answer must have been asked for, however long the cache would keep it. */
function oldestAnswer({ deploy, spec }: TagCacheContext): number {
  if (deploy.options.updateImages) return deploy.requestedAt;
  const pollMs = deploy.updateRepositories.includes("*") ? spec.poll?.imagesMs : undefined;
  // Other lanes' recent answers serve a poll, but never that of its own last turn.
  return pollMs === undefined ? 0 : deploy.requestedAt - pollMs / 2;
}

interface Question<T> {
  kind: string;
  key?: string;
  schema: z.ZodType<T>;
  /** Whether the answer found nothing. Then it is cached for at most `absentTtlMs`. */
  isAbsent(answer: T): boolean;
  intact?(answer: T): Promise<boolean>;
}

function once<T>(memo: Map<string, T>, key: string, make: () => T): T {
  const value = memo.get(key) ?? make();
  memo.set(key, value);
  return value;
}
