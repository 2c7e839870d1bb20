import { RE2JS } from "re2js";
import { compileTextGlob } from "../../../formats/glob.ts";
import { describePosition } from "../../../model/catalogue.ts";
import { PermanentError } from "../../../model/errors.ts";
import { groupBy } from "../../../model/group-by.ts";
import type { Limits } from "../../../model/team.ts";
import type { Resource } from "../../nested/nesting.ts";
import { FieldError } from "../field-error.ts";
import { isUnset, readFields, withoutNulls } from "../fields.ts";
import { nameOf, namespaceOf } from "../resource.ts";
import { globalProjectsOf } from "./global-projects.ts";
import { normalizeUrl } from "./logins.ts";
import { Project } from "./project.ts";
import { allowsDestination, type Destination, fieldsWithOtherGlobs, limitsIn } from "./project-limits.ts";

/** What `default` is until someone defines it. */
const openProject: Project = {
  sourceRepos: ["*"],
  sourceNamespaces: [],
  destinations: [{ server: "*", name: "", namespace: "*" }],
  clusterResourceWhitelist: [{ group: "*", kind: "*", name: "" }],
};

/** Each may bind, whatever the Application says. */
const unenforced = ["syncWindows", "sourceIntegrity", "permitOnlyProjectScopedClusters"] as const;

/** What of an Application a project judges. */
export interface Applicant {
  project: string;
  /** Of the Application itself. */
  namespace: string;
  repoURLs: readonly string[];
  destination: Destination;
  /** Argo CD syncs only as a service account that the project names. */
  needsAccount: boolean;
}

export class Projects {
  readonly #byName: ReadonlyMap<string, Resource[]>;

  /** `unread` is a file that cannot be read, and may define projects. */
  constructor(
    resources: readonly Resource[],
    private readonly unread: string | undefined,
    private readonly globalProjects: string,
  ) {
    this.#byName = groupBy(resources, ({ body }) => nameOf(body));
  }

  /** Projects count only in the namespace that Argo CD runs in. */
  homeOf(project: string): string | undefined {
    return this.#byName.get(project)?.flatMap(({ body }) => namespaceOf(body) ?? [])[0];
  }

  /** The app's limits, or why it may not run at all. Of several definitions, each must allow it. */
  confinement(applicant: Applicant): Limits[] | string {
    const { project } = applicant;
    const all: Limits[] = [];
    const definitions = this.#byName.get(project) ?? [];
    if (definitions.length === 0 && this.unread)
      return `the project ${project} may be defined in ${this.unread}, which cannot be read. Mend that file.`;
    if (definitions.length === 0 && project !== "default")
      return `the project ${project} is defined nowhere, so its limits are not known. Add its AppProject to the entry's path.`;
    for (const definition of definitions.length > 0 ? definitions : [undefined]) {
      const subject = `the project ${project}${definition ? ` (${describePosition(definition)})` : ""}`;
      try {
        const globals = globalProjectsOf(definition?.body, this.globalProjects).filter(
          (name) => name !== project,
        );
        const unknown = globals.find((name) => !this.#byName.has(name));
        if (unknown !== undefined)
          return `the global project ${unknown} is defined nowhere, so its limits are not known. Add its AppProject to the entry's path.`;
        const spec = globals
          .flatMap((name) => this.#byName.get(name) ?? [])
          .map(specOf)
          .reduce(withGlobalProject, definition ? specOf(definition) : openProject);
        const limits = limitsIn(spec, applicant.destination);
        const fault = faultOf(applicant, spec, limits, definition && namespaceOf(definition.body));
        const others = globals.length > 0 ? `, with the global project ${globals.join(" and ")},` : "";
        if (fault) return `${subject}${others} ${fault}`;
        if (Object.keys(limits).length > 0) all.push({ name: `the project ${project}`, ...limits });
      } catch (error) {
        if (!(error instanceof PermanentError)) throw error;
        return `the limits of ${subject} cannot be read: ${error instanceof FieldError ? error.message : "a pattern is malformed."}`;
      }
    }
    return all;
  }
}

function specOf({ body }: Resource): Project {
  return readFields(Project, withoutNulls(body).spec ?? {}, ["spec"]);
}

/** Argo CD joins these lists, and takes nothing else from a global project. */
function withGlobalProject(own: Project, global: Project): Project {
  const both = <Item>(a: Item[] = [], b: Item[] = []): Item[] => [...a, ...b];
  const whitelist = both(own.namespaceResourceWhitelist, global.namespaceResourceWhitelist);
  return {
    ...own,
    sourceRepos: both(own.sourceRepos, global.sourceRepos),
    destinations: both(own.destinations, global.destinations),
    clusterResourceWhitelist: both(own.clusterResourceWhitelist, global.clusterResourceWhitelist),
    namespaceResourceWhitelist: whitelist.length > 0 ? whitelist : own.namespaceResourceWhitelist,
    clusterResourceBlacklist: both(own.clusterResourceBlacklist, global.clusterResourceBlacklist),
    namespaceResourceBlacklist: both(own.namespaceResourceBlacklist, global.namespaceResourceBlacklist),
    syncWindows: both(own.syncWindows, global.syncWindows),
    destinationServiceAccounts: both(own.destinationServiceAccounts, global.destinationServiceAccounts),
  };
}

function faultOf(
  { namespace, repoURLs, destination, needsAccount }: Applicant,
  project: Project,
  limits: Omit<Limits, "name">,
  home: string | undefined,
): string | undefined {
  const { sourceRepos, sourceNamespaces, destinationServiceAccounts } = project;
  const allows = {
    sourceRepos: repoURLs.every((url) => allowsSource(sourceRepos, url)),
    sourceNamespaces:
      (home ?? namespace) === namespace || sourceNamespaces.some((glob) => compileTextGlob(glob)(namespace)),
    destinations: allowsDestination(limits, destination),
    // argocd-cm may not be in git, so a project that names accounts is taken to need one.
    destinationServiceAccounts:
      !!limits.serviceAccount || (!needsAccount && isUnset(destinationServiceAccounts)),
  };
  const broken = Object.entries(allows).flatMap(([field, isAllowed]) => (isAllowed ? [] : [field]));
  if (broken.length > 0) return `does not allow it by its ${broken.join(", ")}.`;
  const beyond = [
    ...unenforced.filter((field) => !isUnset(project[field])),
    ...fieldsWithOtherGlobs(project).map((field) => `a pattern in ${field}`),
  ];
  if (beyond.length === 0) return undefined;
  return `limits it by ${beyond.join(", ")}, which Towline cannot enforce. Lift that limit, or define the app in the config.`;
}

function allowsSource(patterns: readonly string[], repoURL: string): boolean {
  const url = normalizeUrl(repoURL);
  const verdicts = patterns.map((pattern) => {
    const isDenial = pattern.startsWith("!");
    const matches = matchesUrl(normalizeUrl(pattern.slice(Number(isDenial))), url);
    return isDenial ? (matches === false ? "allowed" : "denied") : matches && "allowed";
  });
  return verdicts.includes("allowed") && !verdicts.includes("denied");
}

/** Here `*` stops at a slash, and `**` does not. Nothing for a pattern with more syntax than that. */
function matchesUrl(pattern: string, url: string): boolean | undefined {
  if (pattern === "*") return true;
  if (/[?[{\\]/.test(pattern)) return undefined;
  const source = pattern.replace(/\*\*|\*|[^*]+/g, (part) =>
    part === "**" ? ".*" : part === "*" ? "[^/]*" : RE2JS.quote(part),
  );
  return RE2JS.matches(source, url);
}
