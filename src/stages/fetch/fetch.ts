import { LRUCache } from "lru-cache";
import { valuesFromOf } from "../../config/local-reads.ts";
import { verifiedAsEntry } from "../../config/verified-entry.ts";
import { inventoryLane } from "../../inventory/format.ts";
import { readInventory } from "../../inventory/inventory.ts";
import { PermanentError } from "../../model/errors.ts";
import { type GitCommit, isSameCommit } from "../../model/git-commit.ts";
import { stringifyJson } from "../../model/json.ts";
import type { BlobId } from "../../model/object.ts";
import type { Snapshots } from "../../model/snapshots.ts";
import { isHelm, isRemoteChart } from "../../model/spec/helm.ts";
import { type InstallSpec, needsSource } from "../../model/spec/install.ts";
import { verificationsOf } from "../../model/spec/plain-sources.ts";
import type { Source } from "../../model/spec/source.ts";
import { type Gathered, gather } from "../../sources/closures/closures.ts";
import { Pack, type Unrendered } from "../../sources/closures/pack.ts";
import { defaultLimits, type Limits } from "../../sources/limits.ts";
import type { OpenChart } from "../../sources/remote-chart.ts";
import { SourceTree } from "../../sources/source-tree.ts";
import { putFiles } from "../../store/packs.ts";
import { chartRevisionName, type Fetched, type FetchedInstall, fileSetsOf } from "../outputs.ts";
import { done, type Services, type Stage, type StageContext } from "../stage.ts";
import { browse } from "./browse.ts";
import { openChart, pinOf } from "./charts/open.ts";
import { decryptInstalls } from "./decrypt/decrypt.ts";
import { FetchRun } from "./fetch-run.ts";
import { Repositories } from "./git/repositories.ts";
import { addInstalled } from "./installed.ts";
import { Artifacts } from "./oci/artifacts.ts";
import type { OpenSource } from "./open-source.ts";
import { readOwner, secretsOf } from "./owner.ts";
import { emptySource, openerFor, type SourceAccess } from "./sources.ts";
import { ValuesReader } from "./values-from.ts";
import { VariablesReader } from "./variables.ts";
import { signedRemotes } from "./verify/remotes.ts";

interface WantedInstall {
  install: InstallSpec;
  /** Absent when the install reads only a remote chart. */
  source: Source | undefined;
  pinned: string | undefined;
  pinnedChart: string | undefined;
}

interface Packed extends Omit<Gathered, "postRender">, Pick<FetchedInstall, "postRender"> {
  files: BlobId;
  dependencies: string[];
  unrendered: Unrendered[];
  isSelfContained: boolean;
}

type PackCache = LRUCache<string, Packed>;

interface PackedInstall {
  install: InstallSpec;
  opened: OpenSource;
  chart: OpenChart | undefined;
  packed: Packed;
  cached: boolean;
}

interface Destination {
  namespace: string;
  facts: Promise<BlobId | undefined>;
}

export function fetchStage(services: Services, limits: Limits = defaultLimits): Stage<Snapshots, Fetched> {
  const repositories = new Repositories(services);
  const artifacts = new Artifacts(services);
  const packs: PackCache = new LRUCache({
    maxSize: 100_000,
    sizeCalculation: ({ dependencies }) => dependencies.length + 10,
  });

  return async (snapshots, context) => {
    const commits: GitCommit[] = [];
    const access: SourceAccess = {
      services,
      repositories,
      artifacts,
      snapshots,
      run: new FetchRun(context, limits),
      onCommit(commit): void {
        if (!commits.some((known) => isSameCommit(known, commit))) commits.push(commit);
        context.report({ commits: [...commits] });
      },
    };
    if (context.deploy.kind.purpose === "listing") return done(await browse(access));
    const wanted = wantedInstalls(context);
    const { namespace, facts } = await askCluster(context, services);
    await noteWriter(context, namespace);
    const installs = await packInstalls(wanted, access, packs);
    await access.run.forgetOtherBases();
    for (const name of context.spec.unverified ?? [])
      context.warn(
        `${name} is not verified, since discover.${context.spec.provider}.flux.unverified lists it.`,
      );

    const leading = installs.find(({ install }) => !install.source && needsSource(install)) ?? installs[0];
    if (!leading) throw new PermanentError(`The app ${context.spec.app} has no install.`);
    const fetched: Fetched = {
      revision: leading.opened.shownRevision ?? leading.opened.revision,
      resolvedAt: Math.min(...installs.map(({ opened }) => opened.resolvedAt)),
      namespace,
      cluster: await facts,
      installs: installs.map(
        ({ install, opened, chart, packed: { recipe, files, path, chartSummary, postRender } }) => ({
          name: install.name,
          namespace: install.namespace ?? namespace,
          recipe,
          files,
          path,
          revision: opened.revision,
          chartSummary,
          ...(chart && { chart: pinOf(chart) }),
          ...(postRender && { postRender }),
          ...(install.metadata && { metadata: install.metadata }),
        }),
      ),
    };
    const { purpose } = context.deploy.kind;
    if (purpose === "children") fetched.isFixedBySource = installs.every(isFixedBySource);
    if (purpose === "files" || purpose === "children")
      fetched.dependencies = [...new Set(installs.flatMap(({ packed }) => packed.dependencies))].sort();
    if (purpose !== "files") tellOfUnrendered(installs, context);
    // A merge diff gets stand-ins for all of this.
    if (purpose !== "files" && purpose !== "merge") {
      const reader = new ValuesReader(context, fetched.namespace);
      reader.mask(await decryptInstalls(fetched, services, context));
      reader.mask(await addVariables(fetched, context));
      await addValues(fetched, reader, context);
      await addInstalled(fetched, reader, context);
      if (reader.secrets.size > 0) fetched.secrets = [...reader.secrets];
    }
    // Only this stage's mask knows the credentials that it was lent.
    if (leading.opened.subject) fetched.subject = context.secrets.hide(leading.opened.subject);
    return done(fetched, { cached: installs.every(({ cached }) => cached) });
  };
}

/** Whether nothing but its source's files can change what it has packed. */
function isFixedBySource({ install: { recipe }, chart, packed }: PackedInstall): boolean {
  return chart ? isHelm(recipe) && /^v?\d+\.\d+\.\d+\S*$/.test(recipe.version ?? "") : packed.isSelfContained;
}

/** Before any ref is resolved, so that apply can tell whether another install has written since. */
async function noteWriter(context: StageContext, namespace: string): Promise<void> {
  const { spec, deploy, signal } = context;
  if (!deploy.kind.writes || deploy.notedWriter !== undefined) return;
  const inventory = await readInventory(await context.cluster(), inventoryLane(spec), namespace, signal);
  context.lane.noteWriter(inventory?.writer);
}

function tellOfUnrendered(installs: readonly PackedInstall[], { deploy, warn }: StageContext): void {
  for (const { message, leavesNothing } of installs.flatMap(({ packed }) => packed.unrendered)) {
    if (leavesNothing && !deploy.options.allowEmpty) throw new PermanentError(message);
    warn(message);
  }
}

async function addValues(fetched: Fetched, reader: ValuesReader, context: StageContext): Promise<void> {
  for (const install of fetched.installs) {
    const entries = valuesFromOf(install.recipe);
    if (entries.length > 0 && "values" in install.recipe)
      install.valuesRead = await reader.read(entries, install.recipe.values);
    if ("owner" in install.recipe && install.recipe.owner) {
      install.owner = await readOwner(install.recipe.owner, install.namespace, context);
      reader.mask(secretsOf(install.owner));
    }
  }
}

/** Gives the values to mask. */
async function addVariables(fetched: Fetched, context: StageContext): Promise<string[]> {
  const reader = new VariablesReader(context, fetched.namespace);
  for (const install of fetched.installs) {
    const wanted = context.spec.installs.find(({ name }) => name === install.name)?.substitute;
    const substitution = wanted && (await reader.read(wanted));
    if (!substitution) continue;
    install.substitution = substitution;
    if (substitution.variables.some(({ isSecret }) => isSecret)) install.isPrivate = true;
  }
  return [...reader.secrets];
}

function wantedInstalls({ spec: stored, config, deploy }: StageContext): WantedInstall[] {
  const spec = verifiedAsEntry(stored, config.discover.get(stored.provider ?? ""));
  const { ref } = deploy.options;
  let own = spec.source;
  if (ref !== undefined) {
    own &&= openerFor(own.kind).atRef(own, ref);
    if (!own)
      throw new PermanentError(`--ref needs a git or OCI source, and that of ${spec.app} is neither.`);
  }
  const revisions = new Map(Object.entries(deploy.revisions));
  return spec.installs.map((install) => {
    const source = needsSource(install) ? (install.source ?? own) : undefined;
    const [pinned, pinnedChart] = [install.name, chartRevisionName(install.name)].map((name) =>
      revisions.get(name),
    );
    return { install, source, pinned, pinnedChart };
  });
}

async function askCluster(context: StageContext, { blobs }: Services): Promise<Destination> {
  const { spec, deploy, signal } = context;
  if (deploy.options.offline || deploy.kind.purpose === "files") {
    return { namespace: spec.namespace ?? "default", facts: Promise.resolve(undefined) };
  }
  const cluster = await context.cluster();
  const facts = cluster.facts(signal).then((facts) => blobs.putJson(facts));
  // Nothing awaits it if a source fails first.
  facts.catch(() => {});
  return { namespace: spec.namespace ?? cluster.namespace, facts };
}

async function packInstalls(
  wanted: WantedInstall[],
  access: SourceAccess,
  packs: PackCache,
): Promise<PackedInstall[]> {
  // Installs that follow one ref must get one commit.
  const sources = new Map<string, OpenSource>();
  const open = async (source: Source, pinned: string | undefined): Promise<OpenSource> => {
    const key = JSON.stringify([{ ...source, path: undefined }, pinned]);
    let opened = sources.get(key);
    if (!opened) {
      opened = await openerFor(source.kind).open(source, pinned, access);
      sources.set(key, opened);
      access.run.context.log.info(`Fetched ${opened.description}`);
    }
    return opened;
  };
  const installs: PackedInstall[] = [];
  for (const { install, source, pinned, pinnedChart } of wanted) {
    const { name, recipe } = install;
    const chart =
      isHelm(recipe) && isRemoteChart(recipe) ? await openChart(recipe, access, pinnedChart) : undefined;
    const opened = source ? await open(source, pinned) : chart && emptySource(chart, access);
    if (!opened) throw new PermanentError(`The install ${name} has no source, and neither has its app.`);
    installs.push({
      install,
      opened,
      chart,
      ...(await packInstall({ install, opened, chart }, source, access, packs)),
    });
  }
  return installs;
}

async function packInstall(
  { install, opened, chart }: Pick<PackedInstall, "install" | "opened" | "chart">,
  source: Source | undefined,
  { services: { blobs }, run }: SourceAccess,
  packs: PackCache,
): Promise<{ packed: Packed; cached: boolean }> {
  const { recipe, ifChart, overlays } = install;
  const key = stringifyJson([
    source,
    opened.revision,
    chart?.digest,
    recipe ?? { ifChart },
    overlays,
    ...run.allViewpoints,
  ]);
  const known = packs.get(key);
  if (known && (await blobs.touch(fileSetsOf(known)))) return { packed: known, cached: true };

  const tree = new SourceTree(opened.root);
  const pack = new Pack(run.limits);
  const isSigned = verificationsOf({ source, installs: [install] }).length > 0;
  const beyond = isSigned ? signedRemotes(opened.remotes, run.context) : opened.remotes;
  const remotes = run.context.deploy.kind.purpose === "files" ? undefined : beyond;
  const { postRender, ...gathered } = await gather(recipe, {
    tree,
    path: source?.path ?? ".",
    pack,
    remotes,
    chart: remotes && chart,
    ifChart,
    overlays,
  });
  const packed = {
    ...gathered,
    files: await putFiles(blobs, pack.files),
    postRender: postRender && {
      overlays: postRender.overlays,
      files: await putFiles(blobs, postRender.pack.files),
    },
    dependencies: opened.dependencies?.() ?? tree.dependencies(),
    unrendered: pack.unrendered,
    isSelfContained: pack.selfContained && (postRender?.pack.selfContained ?? true),
  };
  // A pack with remote files is not cached: they can change while the source's revision stays.
  if (remotes && packed.isSelfContained && !run.context.side?.hasLeft) packs.set(key, packed);
  return { packed, cached: false };
}
