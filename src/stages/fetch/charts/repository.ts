import { z } from "zod";
import { repositoryEntry } from "../../../config/repository-entry.ts";
import { unpackChart } from "../../../formats/helm/chart-archive.ts";
import { type IndexEntry, readIndex } from "../../../formats/helm/chart-index.ts";
import { chooseVersion, isExactVersion } from "../../../formats/helm/chart-versions.ts";
import { httpAddress } from "../../../formats/reach.ts";
import { sha256 } from "../../../model/digest.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import { BlobId } from "../../../model/object.ts";
import { verifyDigest } from "../../../registry/blobs.ts";
import type { ChartAddress, OpenChart } from "../../../sources/remote-chart.ts";
import { putFiles } from "../../../store/packs.ts";
import { admitReferral } from "../addresses.ts";
import { credentialsFor, loginToRepository } from "../credentials.ts";
import { contactedUrl, download, nameOf, networkUrl } from "../download.ts";
import type { FetchRun } from "../fetch-run.ts";
import { listOnce } from "../listing.ts";
import { unpackedOnce } from "../unpacked.ts";
import type { ChartAccess } from "./chart.ts";
import { openInRegistry } from "./registry.ts";

const Stored = z.object({ blob: BlobId });
const Entries = z.array(z.object({ version: z.string(), url: z.string(), digest: z.string().optional() }));

export async function openInRepository(
  { repo, chart, version, ...fields }: ChartAddress & { repo: string },
  given: ChartAccess,
): Promise<OpenChart> {
  const base = new URL(repo);
  base.pathname = base.pathname.replace(/\/*$/, "/");
  given.run.reach.enforce("The chart repository", httpAddress(base));
  const contacted = contactedUrl(base, given.run);
  const host = contacted.protocol === "file:" ? undefined : networkUrl(contacted);
  const run = host ? await loginToRepository(networkUrl(base), host, fields, given.run) : given.run;
  const { services } = given;
  const access = { ...given, run };
  const name = nameOf(base) + chart;
  const entries = await listVersions(base, chart, version, access);
  const chosen = chooseVersion(
    entries.map((entry) => entry.version),
    version,
    name,
  );
  const { url: address = "", digest } = entries.find((entry) => entry.version === chosen) ?? {};
  if (address.startsWith("oci://"))
    return openInRegistry({ url: address, version: chosen, digest: undefined }, access);
  if (!URL.canParse(address, base.href) || !/^https?:$/.test(locate(address, base).protocol)) {
    throw new PermanentError(`The index lists ${name} ${chosen} at an address that is no HTTP URL.`);
  }
  const url = locate(address, base);
  admitReferral(`The index of ${nameOf(base)} lists ${chart} elsewhere, and`, url, run);
  const { config } = run.context;
  const checkDigests =
    (host && repositoryEntry(host, config).checkDigests) ??
    repositoryEntry(networkUrl(base), config).checkDigests ??
    true;
  const trusted = checkDigests ? digest : undefined;
  // An archive that was not checked must not be found by a deploy that checks.
  const key = [cacheKeyOf(url, run), chosen, checkDigests ? digest : { unchecked: digest }];
  const advice = `If the index is wrong and you trust the archive, set "checkDigests: false" for ${nameOf(base)} under repositories.`;
  const files = (): Promise<FileSet> =>
    unpackedOnce(services, key, async () => {
      const bytes = await download(url.href, run);
      if (trusted) verifyDigest(bytes, trusted, nameOf(url), advice);
      return unpackChart(bytes, nameOf(url), run.limits);
    });
  const revision =
    trusted ?? `sha256:${sha256(await services.blobs.get(await putFiles(services.blobs, await files())))}`;
  return { name, version: chosen, digest: revision, resolvedAt: run.context.now(), files };
}

/** As in Helm, a relative address keeps the repository's query, and one on its host its password. */
function locate(address: string, base: URL): URL {
  const url = new URL(address, base);
  if (!URL.canParse(address)) url.search ||= base.search;
  if (url.origin === base.origin && !url.password)
    [url.username, url.password] = [base.username, base.password];
  return url;
}

/** The key includes the credential, so that one credential's download is not served to another. */
function cacheKeyOf(written: URL, run: FetchRun): unknown {
  const url = contactedUrl(written, run);
  const credentials = url.protocol === "file:" ? undefined : credentialsFor(networkUrl(url), run);
  return [url.href, credentials?.authorization, ...run.viewpoint];
}

/** The charts of one repository share a download of its index, and a pinned version needs none. */
async function listVersions(
  base: URL,
  chart: string,
  version: string | undefined,
  { services: { blobs, cache }, run }: ChartAccess,
): Promise<IndexEntry[]> {
  const url = locate("index.yaml", base);
  const key = cacheKeyOf(url, run);
  const suffices = (entries: IndexEntry[]): boolean =>
    isExactVersion(version) &&
    entries.some((entry) => entry.version.replace(/^v/, "") === version.replace(/^v/, ""));
  const versions = { kind: "chart-versions", key: [key, chart], schema: Entries, suffices };
  const { content } = await listOnce(cache, run, versions, async () => {
    const usable = ({ blob }: z.infer<typeof Stored>): Promise<boolean> => blobs.touch([blob]);
    const index = { kind: "chart-indexes", key, schema: Stored, usable };
    const stored = await listOnce(cache, run, index, async () => ({
      blob: await blobs.put(await download(url.href, run)),
    }));
    return readIndex(await blobs.get(stored.content.blob), chart, nameOf(url));
  });
  return content;
}
