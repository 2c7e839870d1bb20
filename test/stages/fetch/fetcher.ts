import { join } from "node:path";
import { execa } from "execa";
import type { Recipe } from "../../../src/model/spec/install.ts";
import type { Source } from "../../../src/model/spec/source.ts";
import { defaultLimits, type Limits } from "../../../src/sources/limits.ts";
import { snapshotDirectories } from "../../../src/sources/snapshot.ts";
import { fetchStage } from "../../../src/stages/fetch/fetch.ts";
import type { Services } from "../../../src/stages/stage.ts";
import { getFiles } from "../../../src/store/packs.ts";
import { tempDirectory } from "../../support/files.ts";
import { stageContext, stageServices } from "../../support/stage.ts";

type Options = NonNullable<Parameters<typeof stageContext>[0]> & {
  recipe?: Recipe;
  signal?: AbortSignal;
};

export const git = (url: string, ref?: string, path = "."): Source => ({ kind: "git", url, ref, path });
export const dir = (dir: string, path = "."): Source => ({ kind: "dir", dir, path });
export const configMap = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;

/** One fetch worker, and the producer's part before it. It asks no cluster unless `deploy.options` is given. */
export async function fetcher(
  given: { limits?: Partial<Limits>; services?: Services; config?: object } = {},
) {
  const services = given.services ?? (await stageServices());
  const stage = fetchStage(services, { ...defaultLimits, ...given.limits });
  const fetch = async (
    source: Source,
    { recipe, signal, spec, deploy, config = given.config, limits }: Options = {},
  ) => {
    const context = stageContext({
      spec: { source, installs: [{ name: "web", recipe }], ...spec },
      deploy: { options: { offline: true }, ...deploy },
      config,
      limits,
    });
    const snapshots = await snapshotDirectories(context.spec, services.blobs);
    const result = await stage(snapshots, { ...context, signal: signal ?? context.signal }, undefined);
    if (result.kind !== "done") throw new Error("Fetch never waits.");
    const [install] = result.output.installs;
    const pack = await getFiles(services.blobs, install.files);
    const files = Object.fromEntries([...pack].map(([name, content]) => [name, content.toString()]));
    return { ...result.output, cached: result.cached, install, files, snapshots, seen: context.seen };
  };
  return Object.assign(fetch, { services });
}

export async function kustomizeBuild(directory: string) {
  return (await execa("kustomize", ["build", directory])).stdout;
}

/** What the packed files build to. */
export async function buildPacked({
  files,
  install,
}: Awaited<ReturnType<Awaited<ReturnType<typeof fetcher>>>>) {
  return kustomizeBuild(join(await tempDirectory(files), install.path, install.recipe.paths[0]));
}
