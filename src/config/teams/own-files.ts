import { readUrl } from "../../formats/git-url.ts";
import { pathsMatching } from "../../formats/path-pattern.ts";
import { gitAddress, Reach } from "../../formats/reach.ts";
import type { Aliases } from "../../model/freeze.ts";
import { matchesAny } from "../../model/pattern.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import { stepIndexOf } from "../../model/spec/rollout.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import { type AppSpec, withTemplates } from "../../model/spec/spec.ts";
import { type Limits, named, refusal } from "../../model/team.ts";
import { isKeys, type Keys } from "../app/lay-over.ts";
import type { Config } from "../config.ts";
import { localReads } from "../local-reads.ts";
import type { Place } from "../place.ts";
import { type TeamConfig, type Teams, teamsWith } from "./teams.ts";

// What a team may not write in its own files. Its limits are enforced on each deploy, and not here.

/** What the main config says of an app that a team defines. */
interface Given {
  /** The entry's `app` and `cluster`. */
  over: Keys;
  cluster: string | undefined;
  clusters: ReadonlyMap<string, unknown>;
}

/** Why an included file may not define an app of this name, if it may not. */
export function refusalOfIncludedName(teams: Teams, file: string, app: string): string | undefined {
  const owners = [...teams.values()].filter(
    ({ files }) => pathsMatching(files, [file], { dots: true }).length > 0,
  );
  const owner = owners.find(({ apps }) => !matchesAny(apps, app));
  return (
    owner &&
    `${app} is outside the apps of the team ${owner.name} (${owner.apps.join(", ") || "none"}), whose file this is. Rename it.`
  );
}

/** Why an entry of the team `own` may not define an app of this name, if it may not. It follows the name. */
export function refusalOfDiscoveredName(
  teams: Teams,
  own: string | undefined,
  app: string,
): string | undefined {
  const matching = teamsWith(teams, app).map(({ name }) => name);
  const isForeign = own !== undefined && matching.length > 0 && !matching.includes(own);
  return isForeign ? `is a name for the apps of another team than ${own}. Rename it.` : undefined;
}

/** Why an included file may not have these specs for a team's app. Such a file is otherwise trusted as the main one is. */
export function refusalsOfIncluded(specs: readonly AppSpec[]): string[] {
  const refusals = withTemplates(specs)
    .flatMap(localReads)
    .filter(({ kind }) => kind === "env" || kind === "file")
    .map(
      ({ field }) =>
        `${field}: outside the main config, a team's app cannot read a worker's disk or environment.`,
    );
  // It would go to the kubeconfig's context, past any approval, freeze or denial that names that cluster.
  const isUnplaced = specs.some(({ implicitTarget }) => implicitTarget);
  return isUnplaced ? [...refusals, "outside the main config, a team's app needs a cluster."] : refusals;
}

/** Approvals, rollouts and rights go by the names of targets, so a team must not choose what a name stands for. */
export function checkTargets(
  specs: readonly AppSpec[],
  teams: readonly TeamConfig[],
  given: Given,
  place: Place,
): void {
  const rollout = given.over.rollout === undefined ? undefined : specs.find((spec) => spec.rollout)?.rollout;
  const limits = teams.map((team) => team.limits);
  for (const spec of specs) {
    const fault = isKeys(given.over.targets) ? faultOfGiven(spec, given) : faultOfOwn(spec, rollout, given);
    if (fault) place.report(fault);
    const foreign = refusalOfRequests(spec, limits);
    if (foreign) place.at("pullRequests", "preview", "repository").report(foreign);
    const home = spec.replaces?.cluster;
    // That resource is read with Towline's own rights. An entry says itself where its tool runs.
    if (!home || home === spec.cluster || home === given.cluster) continue;
    const beyond = refusal(limits, "clusters", `The cluster ${home}`, named(home));
    if (beyond) place.at("replaces").report(beyond);
  }
}

/** Towline would comment there. A repository that is among the sources is judged as it is fetched. */
function refusalOfRequests(
  { previewTemplate: template }: AppSpec,
  limits: readonly Limits[],
): string | undefined {
  const url = template && readUrl(template.repository);
  if (
    !url ||
    plainSources(template.spec).some(({ source }) => sourceFacts(source).location === template.repository)
  )
    return undefined;
  return new Reach(limits).refusal("The repository", gitAddress(url));
}

function faultOfGiven({ target, cluster }: AppSpec, { over, cluster: usual }: Given): string | undefined {
  const keys = isKeys(over.targets) ? over.targets[target] : undefined;
  const meant = (isKeys(keys) ? keys.cluster : undefined) ?? over.cluster ?? usual ?? target;
  return meant === cluster
    ? undefined
    : `the main config has the target ${target} on cluster ${meant}, and not on ${cluster}. Leave out cluster and targets.`;
}

function faultOfOwn(
  { target, cluster, implicitTarget }: AppSpec,
  rollout: AppSpec["rollout"],
  { clusters }: Given,
): string | undefined {
  if (implicitTarget || target === cluster) return undefined;
  const advice = `Name it ${cluster}.`;
  if (clusters.has(target))
    return `the target ${target} has the name of another cluster than its own. ${advice}`;
  if (!rollout) return undefined;
  const [step, stepOfCluster] = [target, cluster].map((name) => stepIndexOf({ rollout, target: name }));
  const isInPlace = stepOfCluster === -1 ? step !== -1 : step === stepOfCluster;
  return isInPlace
    ? undefined
    : `the target ${target} would reach cluster ${cluster} outside its step of the main config's rollout. ${advice}`;
}

/** Or a team could leave a freeze by renaming a target, or by giving an app a name outside its `apps`. */
export function aliasesOf(
  { app, cluster, provider, teams = [] }: AppSpec,
  config: Config,
): { aliases?: Aliases } {
  const definition = config.own.definitions.get(app);
  if (definition && definition.included === undefined) return {};
  const writers = [...teams, config.discover.get(provider ?? "")?.team];
  const all = [...config.teams.values()].filter(
    ({ name, apps }) => writers.includes(name) || matchesAny(apps, app),
  );
  // An app with one of the team's own names is covered as that name is.
  const apps = all.flatMap((team) => (matchesAny(team.apps, app) ? [] : team.apps));
  return all.length > 0 ? { aliases: { apps, target: cluster } } : {};
}
