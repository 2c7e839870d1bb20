import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import type { Resource } from "../../nested/nesting.ts";
import type { Survey } from "../../provider.ts";
import { argoKindOf, nameOf, namespaceOf } from "../resource.ts";
import { Clusters, type KnownCluster, ownServer } from "./clusters.ts";
import { ignoredEverywhere } from "./ignored.ts";
import { Logins } from "./logins.ts";
import { Projects } from "./projects.ts";
import { readSecret } from "./secrets.ts";
import { Signatures } from "./signatures.ts";

export function isSettingsMap(body: JsonMap): boolean {
  return body.kind === "ConfigMap" && nameOf(body) === "argocd-cm";
}

/** How Argo CD itself is set up, as far as git tells. */
export class Settings {
  readonly clusters: Clusters;
  readonly projects: Projects;
  readonly logins: Logins;
  readonly signatures: Signatures;
  /** The namespace of `argocd-cm`. */
  readonly home: string | undefined;
  readonly #data: JsonMap;
  #ignored: [string, JsonMap][] | undefined;

  constructor(
    resources: readonly Resource[],
    { config, provider }: Pick<Survey, "config" | "provider">,
    unreadProjects: string | undefined,
  ) {
    const bodies = resources.map(({ body }) => body);
    // Two apps may render one Secret.
    const secrets = new Map(
      bodies.flatMap((body) => readSecret(body) ?? []).map((one) => [`${one.namespace}/${one.name}`, one]),
    );
    const map = bodies.find(isSettingsMap);
    this.clusters = new Clusters(config.clusters, provider.cluster, [...secrets.values()]);
    this.logins = new Logins([...secrets.values()]);
    this.signatures = new Signatures(resources);
    const projects = resources.filter(({ body }) => argoKindOf(body) === "AppProject");
    this.home = map && namespaceOf(map);
    this.#data = mapAt(map, ["data"]) ?? {};
    this.projects = new Projects(projects, unreadProjects, this.text("globalProjects"));
  }

  /** A key of `argocd-cm`. */
  text(key: string): string {
    return stringAt(this.#data, [key]) ?? "";
  }

  /** Whether Argo CD may deploy to a cluster at all. */
  serves({ server }: KnownCluster): boolean {
    return server !== ownServer || this.text("cluster.inClusterEnabled") !== "false";
  }

  /** Without a health check for Applications, a wave of them is done as soon as they exist. */
  get waitsForApplications(): boolean {
    return (
      this.text("resource.customizations.health.argoproj.io_Application") !== "" ||
      /argoproj\.io\/Application"?:\s+health\.lua/.test(this.text("resource.customizations"))
    );
  }

  /** The rules that hold for every Application, in the form of its own, each with its key. */
  get ignoreDifferences(): readonly [string, JsonMap][] {
    this.#ignored ??= ignoredEverywhere(this.#data);
    return this.#ignored;
  }
}
