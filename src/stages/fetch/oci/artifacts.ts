import { z } from "zod";
import { registryMirror } from "../../../formats/mirrors.ts";
import { ociAddress } from "../../../formats/reach.ts";
import { highestTag } from "../../../formats/tag-range.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { ImageReference } from "../../../model/image-reference.ts";
import type { SourceOf, TagRange } from "../../../model/spec/source.ts";
import type { Verification } from "../../../model/spec/verify.ts";
import { describe, missing, resolveTag, unpackArtifact, unpackLayer } from "../../../registry/artifact.ts";
import { hasBlob } from "../../../registry/blobs.ts";
import { Registries, type RepositoryClient } from "../../../registry/client.ts";
import { hasManifest, OciManifest } from "../../../registry/manifests.ts";
import { registryLimitName } from "../../../registry/reply.ts";
import { listTags } from "../../../registry/tags.ts";
import type { Services } from "../../stage.ts";
import type { FetchRun } from "../fetch-run.ts";
import { listOnce } from "../listing.ts";
import { throughMirror } from "../mirrored.ts";
import { downloadTtlMs, unpackedOnce } from "../unpacked.ts";
import { verifyArtifact } from "../verify/cosign.ts";
import { appTerms } from "./login.ts";

/** An artifact, image or single layer that this worker's credential may read. */
export interface Artifact {
  digest: string;
  /** When its tag was looked up, by the pipeline's clock. */
  resolvedAt: number;
  manifest: OciManifest;
  /** Downloads and unpacks it, unless some worker has. A chart's files are at the root. */
  files(): Promise<FileSet>;
}

export type Choice = Pick<SourceOf<"oci">, "tags" | "layer">;

interface Reach {
  client: RepositoryClient;
  /** Runs work that uses the client, so that its errors name the address as it was written. */
  ask<T>(work: () => Promise<T>): Promise<T>;
}

const Resolution = z.object({ digest: z.string(), resolvedAt: z.number() });
const Described = z.object({ manifest: OciManifest, holder: z.string() });

/** Long enough for the targets of one request to reach fetch. */
const fleetTtlMs = 86_400_000;
/** How long a credential that could read a digest is trusted to, without asking the registry. */
const accessTtlMs = 86_400_000;

/** A process's way to OCI artifacts, each downloaded once for all workers. */
export class Artifacts {
  constructor(
    private readonly services: Pick<Services, "blobs" | "cache" | "programs">,
    private readonly registries = new Registries(),
  ) {}

  /** A digest beats a range, a range a tag, and none means `latest`. For a known digest the registry is not contacted. */
  async open(reference: ImageReference, run: FetchRun, { tags, layer }: Choice = {}): Promise<Artifact> {
    const { client, ask } = await this.#reach(reference, run);
    const { digest, resolvedAt } = reference.digest
      ? { digest: reference.digest, resolvedAt: run.context.now() }
      : await ask(() => this.#resolve(client, tags ?? reference.tag ?? "latest", run));
    const manifest = await ask(() => this.#describe(client, digest, run));
    const limits = { bytes: run.limits.bytes, files: run.limits.files };
    const unpack = (): Promise<FileSet> =>
      layer
        ? unpackLayer(client, digest, manifest, layer, limits)
        : unpackArtifact(client, digest, manifest, limits);
    const key = [client.repository.id, digest, ...(layer ? [layer] : []), ...run.reach.viewpoint];
    return { digest, resolvedAt, manifest, files: () => ask(() => unpackedOnce(this.services, key, unpack)) };
  }

  async tags(reference: ImageReference, run: FetchRun): Promise<string[]> {
    const { client, ask } = await this.#reach(reference, run);
    return ask(() => this.#tags(client, run));
  }

  /** Throws unless the digest passes each verification. Signatures come from where the artifact does. */
  async verify(
    reference: ImageReference,
    digest: string,
    verifications: readonly Verification[] | undefined,
    run: FetchRun,
  ): Promise<void> {
    if (!verifications) return;
    const { client, ask } = await this.#reach(reference, run);
    const tools = { programs: this.services.programs, context: run.context };
    for (const one of verifications) await ask(() => verifyArtifact(client, digest, one, tools));
  }

  /** A client of the repository or its mirror, which takes the registry's lease when it first sends something. */
  async #reach(reference: ImageReference, run: FetchRun): Promise<Reach> {
    const { context } = run;
    run.reach.enforce("The repository", ociAddress(reference.repository));
    const written = `oci://${reference.name}`;
    const mirror = registryMirror(written, context.config.mirrors);
    const { repository } = mirror ?? reference;
    const terms = {
      written: reference.repository,
      isPlainMirror: mirror?.isPlain,
      app: appTerms(repository, run),
    };
    const client = await this.registries.open(repository, context, terms);
    const request: RepositoryClient["request"] = (target, message) =>
      context.callHost(registryLimitName(repository.host), client.concurrency, () =>
        client.request(target, message),
      );
    return {
      client: { ...client, request },
      ask: (work) => (mirror ? throughMirror(written, work) : work()),
    };
  }

  async #tags(client: RepositoryClient, run: FetchRun): Promise<string[]> {
    const listing = { kind: "chart-tags", key: client.holder, schema: z.array(z.string()) };
    return (await listOnce(this.services.cache, run, listing, async () => (await listTags(client)) ?? []))
      .content;
  }

  /** Each request looks the tag up anew, and once for all its targets. */
  async #resolve(
    client: RepositoryClient,
    wanted: string | TagRange,
    run: FetchRun,
  ): Promise<z.infer<typeof Resolution>> {
    const { deploy, now, log } = run.context;
    const { id } = client.repository;
    const ask = async (): Promise<z.infer<typeof Resolution>> => {
      const resolvedAt = Math.max(now(), deploy.requestedAt);
      const tag = typeof wanted === "string" ? wanted : highestTag(await this.#tags(client, run), wanted, id);
      if (tag !== wanted) log.info(`Chose the tag ${tag} of ${id}`);
      return { resolvedAt, digest: await resolveTag(client, tag) };
    };
    if (deploy.fleet === undefined) return ask();
    const key = [deploy.fleet, id, wanted];
    const entry = { kind: "fleet-digests", key, schema: Resolution, ttlMs: fleetTtlMs };
    return (await this.services.cache.remember(entry, ask)).value;
  }

  async #describe(client: RepositoryClient, digest: string, { reach }: FetchRun): Promise<OciManifest> {
    const { cache } = this.services;
    const { holder, repository } = client;
    const { value } = await cache.remember(
      {
        kind: "oci-manifests",
        key: [repository.id, digest, ...reach.viewpoint],
        schema: Described,
        ttlMs: downloadTtlMs,
      },
      async () => ({ manifest: await describe(client, digest), holder }),
    );
    if (value.holder === holder) return value.manifest;
    // Another credential downloaded it, so the registry has to say that this one could have too.
    const access = { kind: "oci-access", key: [holder, digest], schema: z.boolean(), ttlMs: accessTtlMs };
    await cache.remember(access, async () => {
      const isLayer = value.manifest.layers[0]?.digest === digest;
      if (await (isLayer ? hasBlob : hasManifest)(client, digest)) return true;
      throw missing(client, digest);
    });
    return value.manifest;
  }
}
