import { isDeepStrictEqual } from "node:util";
import { mapAt, mapsAt, stringAt } from "../../../model/json.ts";
import { fitName } from "../../nested/names.ts";
import type { Resource } from "../../nested/nesting.ts";
import { Declared, type Name, nameKey } from "./declared.ts";

/** By group, the kinds that are translated or that only tune Flux. */
const knownKinds = new Map([
  ["kustomize.toolkit.fluxcd.io", ["Kustomization"]],
  ["helm.toolkit.fluxcd.io", ["HelmRelease"]],
  [
    "source.toolkit.fluxcd.io",
    ["GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket", "ExternalArtifact"],
  ],
  ["source.extensions.fluxcd.io", ["ArtifactGenerator"]],
  ["image.toolkit.fluxcd.io", ["ImageRepository", "ImagePolicy", "ImageUpdateAutomation"]],
  ["notification.toolkit.fluxcd.io", ["Alert", "Provider", "Receiver"]],
  ["fluxcd.controlplane.io", ["FluxInstance", "FluxReport", "ResourceSetInputProvider"]],
  ["", ["ConfigMap", "Secret"]],
]);

export function appName({ kind, namespace, name }: Name): string {
  return fitName(`${kind === "HelmRelease" ? "hr" : "ks"}.${namespace}.${name}`);
}

/** The resources that the apps render, by name. Of two with one name, the outer counts. */
export class Fleet {
  /** Those of other kinds, which are neither translated nor applied. */
  readonly foreign: Declared[] = [];
  readonly #byName = new Map<string, Declared>();
  readonly #generators = new Map<string, Declared>();

  /** `unverified` are the keys of those that are read without their keyless `verify`. */
  constructor(resources: readonly Resource[], unverified: readonly string[] = []) {
    for (const written of resources.map((one) => new Declared(one))) {
      const resource = unverified.includes(nameKey(written)) ? written.withoutKeyless() : written;
      const first = this.find(resource);
      if (!knownKinds.get(resource.group)?.includes(resource.kind)) this.foreign.push(resource);
      else if (!first) this.#byName.set(nameKey(resource), resource);
      else if (!listsItself(resource) && !isDeepStrictEqual(gist(first), gist(resource)))
        first.rival = resource;
    }
    for (const generator of this.all("ArtifactGenerator"))
      for (const artifact of mapsAt(generator.rendered.body, ["spec", "artifacts"])) {
        const name = stringAt(artifact, ["name"]) ?? "";
        this.#generators.set(nameKey(generator.resolve({ kind: "ExternalArtifact", name })), generator);
      }
  }

  find(name: Name): Declared | undefined {
    return this.#byName.get(nameKey(name));
  }

  /** The ArtifactGenerator that lists an ExternalArtifact. */
  generatorOf(name: Name): Declared | undefined {
    return this.#generators.get(nameKey(name));
  }

  /** The outer ones come first. */
  all(...kinds: string[]): Declared[] {
    return [...this.#byName.values()].filter(({ kind }) => kinds.includes(kind));
  }
}

function listsItself(resource: Declared): boolean {
  return resource.kind === "Kustomization" && resource.rendered.within.includes(appName(resource));
}

function gist({ rendered }: Declared): unknown {
  return { ...mapAt(rendered.body, ["spec"]), interval: undefined, timeout: undefined };
}
