import { setMaxListeners } from "node:events";
import type { ProviderConfig } from "../config/discover.ts";
import type { ProviderKind } from "../config/schema/discover.ts";
import { readableSecrets } from "../config/secret.ts";
import type { Trigger } from "../model/deploy.ts";
import { PermanentError } from "../model/errors.ts";
import { SecretMask } from "../model/secret-mask.ts";
import type { PlainSource } from "../model/spec/source.ts";
import { type Changes, type Listed, StoredProvider } from "../pipeline/catalogue/stored-provider.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { agreeOnDigestKey } from "../store/digest-key.ts";
import { AppBuilder } from "./build.ts";
import { checkAppCount } from "./findings.ts";
import { Renderings } from "./nested/renderings.ts";
import type { Provider } from "./provider.ts";
import { type ReadingParts, Readings } from "./reading/readings.ts";
import { Repositories } from "./reading/repository.ts";
import { outdated, reconcile, toReported } from "./reconcile.ts";

/** A process loads only the providers that its config has. */
const providers: Record<ProviderKind, () => Promise<Provider>> = {
  directories: async () => (await import("./directories/directories.ts")).directories,
  files: async () => (await import("./files/files.ts")).files,
  flux: async () => (await import("./flux/flux.ts")).flux,
  argocd: async () => (await import("./argocd/argocd.ts")).argocd,
};

export interface Discovered {
  /** By the pipeline's clock. */
  began: number;
  /** Of the provider's repository. Absent if the discovery has failed. */
  revision: string | undefined;
  /** The apps whose entry in the catalogue has changed. */
  changed: string[];
}

/** Reads a provider's repository, and stores what it finds. It deploys nothing. A fault of the source is a problem. */
export function discover(
  pipeline: Pipeline,
  provider: ProviderConfig,
  { trigger, signal }: { trigger: Trigger; signal: AbortSignal },
): Promise<Discovered> {
  setMaxListeners(0, signal);
  return pipeline.withBackend(async (backend) => {
    const { keyspace, blobs } = backend.store;
    await agreeOnDigestKey(keyspace, blobs.sealer);
    const stored = new StoredProvider(backend.store, provider.id);
    const began = await backend.records.now();
    const listed = (): Promise<Listed> => pipeline.catalogue.listedBy(provider.id);
    const parts = { backend, config: pipeline.config, trigger, signal };
    const { revision, changesTo } = await survey(parts, provider, { stored, listed, began });
    for (;;) {
      const before = await listed();
      // One that began later has read a newer revision, or the same.
      if (before.readAt > began) return { began, revision, changed: [] };
      const changed = await stored.write(before, changesTo(before));
      if (changed) return { began, revision, changed };
    }
  });
}

async function survey(
  parts: ReadingParts,
  provider: ProviderConfig,
  { stored, listed, began }: { stored: StoredProvider; listed(): Promise<Listed>; began: number },
): Promise<{ revision: string | undefined; changesTo(before: Listed): Changes }> {
  const { config } = parts;
  const readings = new Readings(parts);
  const builder = new AppBuilder(provider, config);
  const repositories = new Repositories(readings, (keys) => builder.bare(keys));
  try {
    const [repository, find] = await Promise.all([
      repositories.open({ source: provider.source }),
      providers[provider.kind](),
    ]);
    const { revision } = repository;
    const renderings = new Renderings({ provider, repository, readings, builder, stored, now: began });
    const findings = await find({ provider, config, repository, repositories, renderings, listed });
    checkAppCount(findings.apps.length);
    const follows = distinct([...repositories.followed, ...renderings.followed]);
    const changesTo = (before: Listed): Changes => {
      const { listings, problems } = reconcile(provider, findings, { builder, before, now: began });
      return {
        listings,
        discovery: { report: { problems, follows }, progress: { began, readAt: began, revision } },
        notes: renderings.fresh,
      };
    };
    return { revision, changesTo };
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    const message = new SecretMask(readableSecrets(config.secrets)).hide(
      `${error.message} Its apps stay as they were.`,
    );
    const file = `discover.${provider.name}`;
    const changesTo = (before: Listed): Changes => {
      const { report, readAt, revision } = before;
      const failure = toReported(provider, [{ file, message }], { before, now: began });
      const problems = [...report.problems.filter((problem) => problem.file !== file), ...failure];
      const barred = [...before.listings].flatMap(([name, last]) => {
        const listing = outdated(provider, builder, name, last);
        return listing ? [[name, listing] as const] : [];
      });
      return {
        listings: new Map(barred),
        discovery: { report: { ...report, problems }, progress: { began, readAt, revision } },
      };
    };
    return { revision: undefined, changesTo };
  }
}

function distinct(all: readonly PlainSource[]): PlainSource[] {
  const byText = new Map(all.map((one) => ({ ...one, path: "." })).map((one) => [JSON.stringify(one), one]));
  return [...byText.keys()].sort().flatMap((text) => byText.get(text) ?? []);
}
