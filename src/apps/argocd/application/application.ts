import { readUrl } from "../../../formats/git-url.ts";
import { gitAddress, Reach } from "../../../formats/reach.ts";
import { type JsonMap, mapAt, mapsAt, stringAt, stringifyJson } from "../../../model/json.ts";
import { type Limits, withSources } from "../../../model/team.ts";
import { FieldError } from "../field-error.ts";
import { readFields, withoutNulls, withoutUnset } from "../fields.ts";
import { annotationOf, type Definition, defaultNamespace, isSetId, nameOf } from "../resource.ts";
import { type KnownCluster, standInDomain } from "../settings/clusters.ts";
import type { Settings } from "../settings/settings.ts";
import { ignoreRules } from "./ignore.ts";
import { installKeys, type Surroundings } from "./installs.ts";
import { locationOf } from "./locations.ts";
import { Application } from "./schema.ts";
import { syncKeys } from "./sync.ts";

const imageUpdater = "argocd-image-updater.argoproj.io";

export const projectOf = (body: JsonMap): string => stringAt(body, ["spec", "project"]) || "default";

/** The keys of the app that does what an Application does. Throws a `FieldError` for what it cannot. */
export async function translateApplication(
  definition: Definition,
  { isCreatedUnasked, limits }: { isCreatedUnasked: boolean; limits: Limits[] | undefined },
  surroundings: Surroundings,
): Promise<JsonMap> {
  const { settings, survey } = surroundings;
  const { id, body, within } = definition;
  const application = readFields(Application, withoutNulls(body), []);
  const { destination, syncPolicy, ignoreDifferences } = application.spec;
  checkImageUpdater(body);
  const { configured: cluster, isOwn, isPaused } = settings.clusters.find(destination);
  const home = survey.provider.cluster;
  // The gate would look for the live Application in the app's own cluster, and find that nothing syncs it.
  if (!isOwn && home === undefined)
    throw new FieldError(
      ["spec", "destination"],
      `is another cluster than Argo CD's own, which has no name. Set discover.${survey.provider.name}.cluster.`,
    );
  const owner = {
    name: nameOf(body),
    instanceNames: instanceNames(definition, settings),
    project: projectOf(body),
    namespace: destination.namespace ?? "",
  };
  const replaces = withoutUnset({
    kind: "Application",
    namespace: definition.namespace === defaultNamespace ? undefined : definition.namespace,
    name: owner.name,
    cluster: isOwn ? undefined : home,
  });
  const keys = {
    ...withoutUnset({ cluster, namespace: owner.namespace }),
    ...(await installKeys(
      application,
      { app: id, owner, atHome: isOwn && home !== undefined, readers: { apps: [id, ...within], limits } },
      surroundings,
    )),
    ...syncKeys(body, syncPolicy, { isCreatedUnasked, isPaused }),
    ...withoutUnset({ ignore: ignoreRules(ignoreDifferences, settings), replaces }),
  };
  if (stringifyJson(keys).includes(standInDomain))
    throw new FieldError(
      ["spec"],
      "uses the address of a cluster that has none. Add its server under clusters.",
    );
  return keys;
}

/**
 * The app's limits, or why it may not run at all. It is asked first, and so of a body that need not be valid.
 * A set is judged by what its template says outright.
 */
export function confinementOf(
  definition: Definition,
  { settings, survey }: Surroundings,
): Limits[] | FieldError {
  const { namespace } = definition;
  const isSet = isSetId(definition.id);
  const body = isSet ? (mapAt(definition.body, ["spec", "template"]) ?? {}) : definition.body;
  if (isSet && projectOf(body).includes("{{")) return [];
  const cluster = clusterOf(body, settings);
  if (cluster && !settings.serves(cluster))
    return new FieldError(
      ["spec", "destination"],
      "argocd-cm's cluster.inClusterEnabled keeps apps out of Argo CD's own cluster. Lift that limit, or define the app in the config.",
    );
  const repoURLs = sourcesOf(body)
    .flatMap((source) => stringAt(source, ["repoURL"]) ?? [])
    .filter((url) => !(isSet && url.includes("{{")));
  const project = projectOf(body);
  const destination = {
    cluster,
    namespace: isSet ? undefined : (stringAt(body, ["spec", "destination", "namespace"]) ?? ""),
  };
  const needsAccount = settings.text("application.sync.impersonation.enabled") === "true";
  const verdict = settings.projects.confinement({ project, namespace, repoURLs, destination, needsAccount });
  if (typeof verdict === "string") return new FieldError(["spec", "project"], verdict);
  const fetched = repoURLs.flatMap(
    (url) => stringAt(locationOf(survey.provider, url, "", undefined), ["git"]) ?? [],
  );
  const ofProject = verdict.map((limits) => allowing(limits, fetched));
  const home = settings.home ?? settings.projects.homeOf(project) ?? defaultNamespace;
  const logins = repoURLs
    .flatMap((url) => settings.logins.find(url, project) ?? [])
    .map((one) => `${one.namespace}/${one.name}`);
  return [...ofProject, ...(cluster?.limits ? [cluster.limits] : [])].map((limits) => ({
    ...limits,
    logins,
    // Discovery reads resources in any namespace, so a tenant could otherwise give itself a project in its own.
    ...(limits.namespaces && { definesIn: home === namespace ? [home] : [] }),
    ...(limits.serviceAccount && { definesIn: [] }),
  }));
}

/** The project has allowed these repositories, but perhaps in another case, or over another protocol than the entry's. */
function allowing(limits: Limits, repositories: readonly string[]): Limits {
  const reach = new Reach([limits]);
  const lacking = repositories.filter((text) => {
    const url = readUrl(text);
    return url && !text.includes("*") && reach.refusal("It", gitAddress(url));
  });
  return withSources(limits, lacking);
}

export function sourcesOf(body: JsonMap): JsonMap[] {
  const sources = mapsAt(body, ["spec", "sources"]);
  return sources.length > 0 ? sources : [mapAt(body, ["spec", "source"]) ?? {}];
}

/** Nothing if its destination is not known. */
export function clusterOf(body: JsonMap, { clusters }: Settings): KnownCluster | undefined {
  const [name, server] = ["name", "server"].map((key) => stringAt(body, ["spec", "destination", key]));
  try {
    return clusters.find({ name, server });
  } catch (error) {
    if (error instanceof FieldError) return undefined;
    throw error;
  }
}

function instanceNames({ body, namespace }: Definition, settings: Settings): string[] {
  const [name, home] = [nameOf(body), settings.home ?? settings.projects.homeOf(projectOf(body))];
  if (namespace === (home ?? defaultNamespace)) return [name];
  return [...(home === undefined ? [name] : []), `${namespace}_${name}`];
}

/** Unless it commits them, its images are only in the live Application, and a deploy from git would undo them. */
function checkImageUpdater(body: JsonMap): void {
  const list = `${imageUpdater}/image-list`;
  if (annotationOf(body, list) && !annotationOf(body, `${imageUpdater}/write-back-method`)?.startsWith("git"))
    throw new FieldError(
      ["metadata", "annotations", list],
      "Image Updater keeps its images out of git, so a deploy would undo them. Remove it, and use images rules.",
    );
}
