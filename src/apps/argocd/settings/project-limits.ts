import { compileTextGlob } from "../../../formats/glob.ts";
import { allows, isOpen, type Limits, named, type ServiceAccount } from "../../../model/team.ts";
import type { KnownCluster } from "./clusters.ts";
import type { Project } from "./project.ts";

/** Where an Application deploys. For a set, whose template may not say, the namespace is absent. */
export interface Destination {
  cluster: KnownCluster | undefined;
  namespace: string | undefined;
}

type Kinds = Project["clusterResourceWhitelist"];

/** What a project says of objects and addresses. An open list is left out. */
export function limitsIn(project: Project, { cluster, namespace }: Destination): Omit<Limits, "name"> {
  const lists = {
    namespaces: namespacesIn(project.destinations, cluster),
    sources: project.sourceRepos.map((pattern) => pattern.replaceAll("**", "*")),
    clusterKinds: kindsIn(project.clusterResourceWhitelist, project.clusterResourceBlacklist),
    namespacedKinds: kindsIn(project.namespaceResourceWhitelist, project.namespaceResourceBlacklist),
  };
  const serviceAccount = accountIn(project, { cluster, namespace });
  return {
    ...Object.fromEntries(Object.entries(lists).filter(([, patterns]) => !isOpen(patterns))),
    ...(serviceAccount && { serviceAccount }),
  };
}

export function allowsDestination({ namespaces }: Omit<Limits, "name">, { namespace }: Destination): boolean {
  return namespace === undefined || allows(namespaces, named(namespace));
}

/** The fields that have a pattern with more syntax than `*`. As Towline reads it, one that denies would deny nothing. */
export function fieldsWithOtherGlobs(project: Project): string[] {
  const texts = {
    destinations: project.destinations.map(({ namespace }) => namespace),
    ...Object.fromEntries(
      (
        [
          "clusterResourceWhitelist",
          "clusterResourceBlacklist",
          "namespaceResourceWhitelist",
          "namespaceResourceBlacklist",
        ] as const
      ).map((field) => [field, (project[field] ?? []).flatMap((kind) => Object.values(kind))]),
    ),
  };
  return Object.entries(texts).flatMap(([field, all]) =>
    all.some((text) => /[?[{\\/]/.test(text)) ? [field] : [],
  );
}

function matches(glob: string, value: string | undefined): boolean {
  return glob === "*" || (!!value && compileTextGlob(glob)(value));
}

/** In Argo CD a pattern with `!` also allows all that it does not deny. */
function namespacesIn(destinations: Project["destinations"], cluster: KnownCluster | undefined): string[] {
  const patterns = destinations.flatMap(({ server, name, namespace }) => {
    const verdicts = [
      [server, cluster?.server],
      [name, cluster?.name],
    ].map(([glob = "", value]) => {
      if (!glob.startsWith("!")) return glob !== "" && (!cluster || matches(glob, value));
      return cluster && matches(glob.slice(1), value) ? "denied" : true;
    });
    const isDenial = namespace.startsWith("!");
    if (verdicts[1] === "denied") return ["!*"];
    if (verdicts[0] === "denied") return [isDenial ? "!*" : `!${namespace}`];
    if (!verdicts.includes(true)) return [];
    return isDenial ? ["*", namespace] : [namespace];
  });
  return [...new Set(patterns)];
}

function kindsIn(allowed: Kinds | undefined, denied: Kinds = []): string[] {
  const pattern = ({ group, kind, name }: Kinds[number]): string => {
    const text = [group, kind, ...(name && name !== "*" ? [name] : [])].join("/");
    return text === "*/*" ? "*" : text;
  };
  return [...(allowed?.map(pattern) ?? ["*"]), ...denied.map((kind) => `!${pattern(kind)}`)];
}

/** The first entry that matches, as `NAME` or `NAMESPACE:NAME`. */
function accountIn(
  { destinationServiceAccounts = [] }: Project,
  { cluster, namespace }: Destination,
): ServiceAccount | undefined {
  const entry = destinationServiceAccounts.find(
    (one) =>
      (!cluster || matches(one.server, cluster.server)) &&
      (namespace === undefined || one.namespace === namespace || matches(one.namespace, namespace)),
  );
  const [name, home] = entry?.defaultServiceAccount.split(":").toReversed() ?? [];
  return name ? { name, ...(home && { namespace: home }) } : undefined;
}
