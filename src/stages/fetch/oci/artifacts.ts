import { z } from "zod";
import type { FileSet } from "../../../model/file-set.ts";
import type { ImageReference, Repository } from "../../../model/image-reference.ts";
import { describe, missing, resolveTag, unpackArtifact } from "../../../registry/artifact.ts";
import { hasBlob } from "../../../registry/blobs.ts";
import { Registries, type RepositoryClient } from "../../../registry/client.ts";
import { hasManifest, OciManifest } from "../../../registry/manifests.ts";
import { registryLimitName } from "../../../registry/reply.ts";
import type { Services } from "../../stage.ts";
import type { FetchRun } from "../fetch-run.ts";
import { downloadTtlMs, unpackedOnce } from "../unpacked.ts";

/** An artifact, image or single layer that this worker's credential may read. */
export interface Artifact {
  digest: string;
  /** When its tag was looked up, by the pipeline's clock. */
  resolvedAt: number;
  manifest: OciManifest;
  /** Downloads and unpacks it, unless some worker has. A chart's files are at the root. */
  files(): Promise<FileSet>;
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
    private readonly stores: Pick<Services, "blobs" | "cache">,
    private readonly registries = new Registries(),
  ) {}

  /** A client that takes the registry's lease when it first sends something. */
  async client(repository: Repository, { context }: FetchRun): Promise<RepositoryClient> {
    const client = await this.registries.open(repository, context);
    const request: RepositoryClient["request"] = (target, message) =>
      context.callHost(registryLimitName(repository.host), client.concurrency, () =>
        client.request(target, message),
      );
    return { ...client, request };
  }

  /** A digest beats a tag, and neither means `latest`. For a known digest the registry is not contacted. */
  async open(reference: Omit<ImageReference, "name">, run: FetchRun): Promise<Artifact> {
    const client = await this.client(reference.repository, run);
    const { digest, resolvedAt } = reference.digest
      ? { digest: reference.digest, resolvedAt: run.context.now() }
      : await this.#resolve(client, reference.tag ?? "latest", run);
    const manifest = await this.#describe(client, digest);
    const { bytes, files } = run.limits;
    return {
      digest,
      resolvedAt,
      manifest,
      files: () =>
        unpackedOnce(this.stores, [client.repository.id, digest], () =>
          unpackArtifact(client, digest, manifest, { bytes, files }),
        ),
    };
  }

  /** Each request looks the tag up anew, and once for all its targets. */
  async #resolve(client: RepositoryClient, tag: string, run: FetchRun): Promise<z.infer<typeof Resolution>> {
    const { deploy, now } = run.context;
    const ask = async (): Promise<z.infer<typeof Resolution>> => ({
      resolvedAt: Math.max(now(), deploy.requestedAt),
      digest: await resolveTag(client, tag),
    });
    if (deploy.fleet === undefined) return ask();
    const key = [deploy.fleet, client.repository.id, tag];
    const entry = { kind: "fleet-digests", key, schema: Resolution, ttlMs: fleetTtlMs };
    return (await this.stores.cache.remember(entry, ask)).value;
  }

  async #describe(client: RepositoryClient, digest: string): Promise<OciManifest> {
    const { cache } = this.stores;
    const { holder, repository } = client;
    const { value } = await cache.remember(
      { kind: "oci-manifests", key: [repository.id, digest], schema: Described, ttlMs: downloadTtlMs },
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
