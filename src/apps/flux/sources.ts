import { posix } from "node:path";
import type { ProviderConfig } from "../../config/discover.ts";
import { isMap, type JsonPath } from "../../model/json.ts";
import type { CopyStep } from "../../model/spec/copy-step.ts";
import { isOwnLocation } from "../own-source.ts";
import { type Followed, pathInSource, type SourceKeys, setting } from "./keys.ts";
import { type Declared, type Fault, isFluxSystem, type Name, nameKey } from "./resources/declared.ts";
import type { Fleet } from "./resources/fleet.ts";
import {
  ArtifactGeneratorSpec,
  type GitRef,
  GitRepositorySpec,
  type GitVerification,
  OciRepositorySpec,
  type RegistryFields,
} from "./resources/sources.ts";
import { verifyKeys, verifyReads } from "./verify.ts";

export interface FluxSource extends Followed {
  keys: SourceKeys;
  /** For an artifact: its revision is that of one of its parts, and no digest of its content. */
  hasPartRevision?: boolean;
}

/** Where a resource names a source. */
export interface Use {
  by: Declared;
  path: JsonPath;
}

/** What `flux bootstrap` sets. */
const defaultPollMs = 60_000;
const strategies = { Overwrite: undefined, Merge: "merge", Extract: "extract" } satisfies Record<
  string,
  CopyStep["strategy"] | undefined
>;

/** Translates GitRepositories, OCIRepositories and the artifacts of ArtifactGenerators. */
export class Sources {
  /** A generator may have a thousand artifacts, so it is read once. */
  readonly #generated = new Map<Declared, ReturnType<typeof ArtifactGeneratorSpec.parse>>();

  constructor(
    private readonly provider: ProviderConfig,
    private readonly fleet: Fleet,
    /** The root's source. It is the discovered repository, whatever address it has. */
    private readonly root: Name,
  ) {}

  /** Throws a `Fault`. */
  of(name: Name, use: Use): FluxSource {
    if (name.kind === "ExternalArtifact") return this.#artifact(name, use);
    const source = this.#plain(name, use);
    const resource = name.kind === "GitRepository" ? this.fleet.find(name) : undefined;
    return resource ? this.#withIncluded(resource, source) : source;
  }

  /** Throws a `Fault` if it is defined nowhere. */
  declared(name: Name, use: Use): Declared {
    const resource = this.fleet.find(name);
    if (resource) return resource;
    throw missing(name, use);
  }

  #plain(name: Name, use: Use): FluxSource {
    if (name.kind !== "GitRepository" && name.kind !== "OCIRepository")
      throw use.by.fault(
        use.path,
        `Towline cannot read a source of the kind ${name.kind} here. Use a GitRepository or an OCIRepository.`,
      );
    const resource = this.fleet.find(name);
    if (!resource) return this.#standIn(name, use);
    const isOwn = this.#isRoot(name) || isOwnLocation(this.provider, resource.textAt("spec", "url"));
    if (isOwn && resource.at("spec", "verify") && !("verify" in this.provider.root))
      throw resource.fault(
        ["spec", "verify"],
        `a commit that is not signed could remove this, since it is the discovered repository. Give its keys as verify in discover.${this.provider.name}.flux too.`,
      );
    return name.kind === "GitRepository" ? this.#git(resource, isOwn) : this.#oci(resource, isOwn);
  }

  #isRoot(name: Name): boolean {
    return nameKey(name) === nameKey(this.root);
  }

  #standIn(name: Name, use: Use): FluxSource {
    const isSure = this.#isRoot(name) || isFluxSystem(name);
    if (!isSure && name.kind !== "GitRepository") throw missing(name, use);
    const { source } = this.provider;
    const keys = { ...source, ignore: true, submodules: source.git ? false : undefined };
    return {
      keys,
      everyMs: defaultPollMs,
      reads: [],
      secrets: [],
      guesses: isSure ? [] : [nameKey(name)],
    };
  }

  #git(resource: Declared, isOwn: boolean): FluxSource {
    const spec = resource.read(GitRepositorySpec);
    const own = this.provider.source;
    const ignore = spec.ignore || true;
    if (isOwn && !own.git) return { ...followed(resource, spec, false), keys: { ...own, ignore } };
    const { ref, range } = refKeys(spec.ref);
    const keys = {
      git: isOwn ? own.git : spec.url,
      // Spelled as the entry has it, so that the app is known to be at the revision that was discovered.
      ref: isOwn && own.ref && isSameBranch(own.ref, ref) ? own.ref : ref,
      range,
      ignore,
      submodules: spec.recurseSubmodules ? undefined : false,
      ...(!isOwn && accessKeys(resource, spec)),
      ...verifyKeys("git", resource.namespace, spec.verify),
    };
    return { ...followed(resource, spec, !isOwn), keys };
  }

  #oci(resource: Declared, isOwn: boolean): FluxSource {
    const spec = resource.read(OciRepositorySpec);
    const own = this.provider.source;
    // Flux applies no ignore rules to a layer that it copies.
    const ignore = spec.layerSelector?.operation === "copy" ? undefined : spec.ignore || true;
    if (isOwn && !own.oci) return { ...followed(resource, spec, false), keys: { ...own, ignore } };
    const { url, range, filter } = ociVersion(spec);
    const layer = { mediaType: spec.layerSelector?.mediaType || undefined, keepDirectory: true };
    const keys = {
      oci: url,
      range,
      filter,
      layer,
      ignore,
      ...accessKeys(resource, spec),
      ...verifyKeys("oci", resource.namespace, spec.verify),
    };
    return { ...followed(resource, spec, true), keys };
  }

  #withIncluded(resource: Declared, source: FluxSource): FluxSource {
    const { include = [], sparseCheckout = [] } = resource.read(GitRepositorySpec);
    if (include.length + sparseCheckout.length === 0) return source;
    const parts = new Map([["repository", source]]);
    const copy = (sparseCheckout.length > 0 ? sparseCheckout : ["."]).map((path) =>
      copyDirectory("repository", path, path),
    );
    for (const [at, { repository, fromPath, toPath }] of include.entries()) {
      const use = { by: resource, path: ["spec", "include", at] };
      parts.set(`include-${at}`, this.#part(resource.resolve({ kind: "GitRepository", ...repository }), use));
      copy.push(copyDirectory(`include-${at}`, fromPath, toPath || repository.name));
    }
    return composed(parts, copy);
  }

  #artifact(name: Name, use: Use): FluxSource {
    const generator = this.fleet.generatorOf(name);
    if (!generator)
      throw use.by.fault(
        use.path,
        `no ArtifactGenerator lists the artifact ${name.namespace}/${name.name} by name, and Towline can read no other.`,
      );
    const spec = this.#generated.get(generator) ?? generator.read(ArtifactGeneratorSpec);
    this.#generated.set(generator, spec);
    const { copy = [], revision } = spec.artifacts.find((artifact) => artifact.name === name.name) ?? {};
    const parts = spec.sources.flatMap((source, at) =>
      copy.some(({ from }) => from.startsWith(`@${source.alias}/`))
        ? [
            [
              source.alias,
              this.#part(generator.resolve(source), { by: generator, path: ["spec", "sources", at] }),
            ] as const,
          ]
        : [],
    );
    const steps = copy.map(({ strategy = "Overwrite", ...step }) => ({
      ...step,
      strategy: strategies[strategy],
    }));
    return { ...composed(new Map(parts), steps), hasPartRevision: !!revision };
  }

  #part(name: Name, use: Use): FluxSource {
    const resource = this.fleet.find(name);
    if (isMap(resource?.at("spec", "include", 0)) || resource?.at("spec", "sparseCheckout", 0))
      throw use.by.fault(
        use.path,
        "Towline cannot copy from a source that has include or sparseCheckout. Name its parts here.",
      );
    return this.#plain(name, use);
  }
}

function missing({ kind, namespace, name }: Name, { by, path }: Use): Fault {
  return by.fault(
    path,
    `no app renders the ${kind} ${namespace}/${name}. Add it to the repository, or mend the app that has it.`,
  );
}

export function refKeys({
  commit,
  name,
  semver,
  tag,
  branch,
}: GitRef = {}): Pick<SourceKeys, "ref" | "range"> {
  if (semver && !commit && !name) return { range: semver };
  // A tag of the same name would win over a branch that is not named in full.
  return { ref: commit || name || tag || `refs/heads/${branch || "master"}` };
}

export function isSameBranch(one: string | undefined, other: string | undefined): boolean {
  return one?.replace(/^refs\/heads\//, "") === other?.replace(/^refs\/heads\//, "");
}

export function ociVersion({
  url,
  ref = {},
}: OciRepositorySpec): { url: string } & Pick<SourceKeys, "range" | "filter"> {
  if (ref.digest) return { url: `${url}@${ref.digest}` };
  if (ref.semver) return { url, range: ref.semver, filter: ref.semverFilter || undefined };
  return { url: `${url}:${ref.tag || "latest"}` };
}

export function accessKeys(
  { namespace }: Declared,
  { secretRef, certSecretRef, insecure }: RegistryFields,
): Pick<SourceKeys, "secret" | "caSecret" | "insecure"> {
  return {
    secret: secretRef && { ...secretRef, namespace },
    caSecret: certSecretRef && { ...certSecretRef, namespace },
    insecure: insecure || undefined,
  };
}

export function followed(
  { namespace, rendered }: Declared,
  spec: RegistryFields & { verify?: GitVerification | undefined },
  usesSecrets: boolean,
): Followed {
  const secrets = usesSecrets ? [spec.secretRef, spec.certSecretRef] : [];
  return {
    everyMs: spec.interval || defaultPollMs,
    reads: [
      ...secrets.flatMap((secret) => (secret ? [setting("Secret", namespace, secret.name)] : [])),
      ...verifyReads(namespace, spec.verify),
    ],
    guesses: [],
    secrets: rendered.secrets,
  };
}

type CopyKeys = NonNullable<NonNullable<SourceKeys["compose"]>["copy"]>;

function copyDirectory(part: string, from: string | undefined, to: string): CopyKeys[number] {
  return {
    from: posix.join(`@${part}`, pathInSource(from), "**"),
    to: posix.join("@artifact", pathInSource(to), "/"),
  };
}

function composed(parts: ReadonlyMap<string, FluxSource>, copy: CopyKeys): FluxSource {
  const all = [...parts.values()];
  return {
    keys: {
      compose: { parts: Object.fromEntries([...parts].map(([name, { keys }]) => [name, keys])), copy },
    },
    everyMs: Math.min(...all.map(({ everyMs }) => everyMs)),
    reads: all.flatMap(({ reads }) => reads),
    guesses: all.flatMap(({ guesses }) => guesses),
    secrets: all.flatMap(({ secrets }) => secrets),
  };
}

/** Where a file of a source may have been copied from. */
export function originsOf(source: SourceKeys, file: string): { part: SourceKeys; file: string }[] {
  const { parts = {}, copy } = source.compose ?? {};
  if (!copy) return [{ part: source, file }];
  return copy.toReversed().flatMap((step) => {
    const [, alias = "", from = ""] = /^@([^/]+)\/(.*)/.exec(step.from) ?? [];
    const [part, rest] = [parts[alias], posix.relative(step.to.slice(1), `artifact/${file}`)];
    if (!part || rest.startsWith("../")) return [];
    const [, directory] = /^([^*?[{]*)\*\*$/.exec(from) ?? [];
    if (directory !== undefined) return [{ part, file: posix.join(directory, rest || ".") }];
    if (from === "" || /[*?[{]/.test(from)) return [{ part, file: rest }];
    if (rest === "") return [{ part, file: from }];
    return rest.split("/")[0] === posix.basename(from)
      ? [{ part, file: posix.join(posix.dirname(from), rest) }]
      : [];
  });
}
