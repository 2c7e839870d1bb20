import { posix } from "node:path";
import type { ProviderConfig } from "../../config/discover.ts";
import { isToolKind } from "../../model/former-tools.ts";
import { identityKey } from "../../model/identity.ts";
import { type JsonMap, stringifyJson } from "../../model/json.ts";
import type { KubeObject } from "../../model/object.ts";
import { needsSource } from "../../model/spec/install.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import type { PlainSource } from "../../model/spec/source.ts";
import { type AppSpec, isTarget } from "../../model/spec/spec.ts";
import type { StoredProvider } from "../../pipeline/catalogue/stored-provider.ts";
import { secretValues } from "../../stages/secret-values.ts";
import { BodyReader } from "../../store/packs.ts";
import type { AppBuilder } from "../build.ts";
import type { FoundApp } from "../findings.ts";
import { isOwnSource } from "../own-source.ts";
import { ReadingError, type Readings } from "../reading/readings.ts";
import type { Repository } from "../reading/repository.ts";
import { definable } from "./definable.ts";
import { Rendering } from "./rendering.ts";

/** A file that was missing, and optional, may have come since in a directory that the render did not read. */
const longestReuseMs = 3_600_000;

export interface Searched {
  /** With an error, the last good one, if there is any. */
  rendering: Rendering | undefined;
  error?: ReadingError | undefined;
}

interface Parts {
  provider: ProviderConfig;
  repository: Repository;
  readings: Readings;
  builder: AppBuilder;
  stored: StoredProvider;
  /** When the discovery began. */
  now: number;
}

/** Renders apps to find the resources within them, and only those that may have changed since the last discovery. */
export class Renderings {
  /** By app, those to store. */
  readonly fresh = new Map<string, Rendering>();
  /** A push to one of these may change what is found. */
  readonly followed: PlainSource[] = [];
  readonly #searches = new Map<string, Promise<Searched>>();
  readonly #earlier = new Map<string, Promise<Rendering | undefined>>();

  constructor(private readonly parts: Parts) {}

  /** From the last discovery that rendered the app. */
  last(app: string): Promise<Rendering | undefined> {
    const last = this.#earlier.get(app) ?? this.parts.stored.note(app, Rendering);
    this.#earlier.set(app, last);
    return last;
  }

  /** It has the bodies of those of its settings whose keys are `wanted`. Of several targets, it goes by the first. */
  async of(app: FoundApp, wanted: readonly string[] = []): Promise<Searched> {
    const [spec] = this.parts.builder.build(app).specs;
    // What a preview renders is its author's, and defines no app.
    if (spec && !isTarget(spec)) return { rendering: undefined };
    if (spec) return this.#of(spec, wanted);
    const last = await this.last(app.name);
    return { rendering: last && definable(last, app.limits ?? []) };
  }

  /** Without what SOPS has encrypted, for an app whose key is not known yet. */
  async ofPlain(app: FoundApp): Promise<Searched> {
    const [spec] = this.parts.builder.build(app).specs;
    return spec ? this.#of({ ...spec, decrypt: { skip: true } }, []) : this.of(app);
  }

  #of(spec: AppSpec, wanted: readonly string[]): Promise<Searched> {
    const { app, source, installs, namespace, decrypt, cluster } = spec;
    const limits = this.parts.builder.limitsOnDefinitions(spec);
    const inputs = stringifyJson([app, source, installs, namespace, decrypt, cluster, ...limits]);
    const key = this.parts.readings.parts.backend.store.blobs.sealer.digest(inputs).slice(0, 32);
    const known = this.#searches.get(key);
    const search = (async (): Promise<Searched> => {
      const searched = await known;
      const last = searched?.rendering ?? (await this.last(app));
      const hasWanted = wanted.every((one) => last?.settings[one] !== null);
      if (searched && (hasWanted || searched.error)) return searched;
      if (hasWanted && last?.key === key && this.#stillHolds(last)) return { rendering: last };
      return this.#render(spec, key, last, wanted);
    })();
    this.#searches.set(key, search);
    return search;
  }

  /** Renders seldom have resources, so one that had none is taken to have none for a while longer. */
  #stillHolds({ at, directories, digest, isVolatile, resources, settings }: Rendering): boolean {
    const { repository, provider, now } = this.parts;
    const isRead = resources.length > 0 || Object.values(settings).some(Boolean);
    const reuseMs = isVolatile ? (isRead ? 0 : provider.everyMs) : longestReuseMs;
    return now - at < reuseMs && repository.digestUnder(directories) === digest;
  }

  async #render(
    spec: AppSpec,
    key: string,
    last: Rendering | undefined,
    wanted: readonly string[],
  ): Promise<Searched> {
    const asked = new Set([
      ...wanted,
      ...Object.entries(last?.settings ?? {}).flatMap(([one, body]) => (body ? [one] : [])),
    ]);
    try {
      const rendering = await this.#read(spec, key, asked);
      this.fresh.set(spec.app, rendering);
      return { rendering };
    } catch (error) {
      if (!(error instanceof ReadingError)) throw error;
      if (last || !spec.decrypt) return { rendering: last && this.#definable(last, spec), error };
      // Without its key, it still shows the resources that are not encrypted.
      const plain = await this.#read({ ...spec, decrypt: { skip: true } }, key, asked).catch(
        (second: unknown) => {
          if (!(second instanceof ReadingError)) throw second;
        },
      );
      return plain
        ? { rendering: plain, error: new ReadingError(error.message, "fetch") }
        : { rendering: undefined, error };
    }
  }

  async #read(spec: AppSpec, key: string, asked: ReadonlySet<string>): Promise<Rendering> {
    const { provider, repository, readings, now } = this.parts;
    const read = spec.installs.flatMap((install) => {
      const { name, source = spec.source } = install;
      return source && needsSource(install) ? [{ name, source, isOwn: isOwnSource(provider, source) }] : [];
    });
    const parts = read.flatMap(({ source }) => plainSources(source).map((part) => part.source));
    const pinned = read.filter(({ isOwn }) => isOwn && !provider.source.dir);
    const rendered = await readings.render(
      spec,
      Object.fromEntries(pinned.map(({ name }) => [name, repository.revision])),
    );
    const { objects, withheld = [], files, dependencies } = rendered;
    const bodies = new BodyReader(readings.parts.backend.store.blobs);
    const secrets = new Set([...(spec.secrets ?? []), ...(rendered.secrets ?? [])]);
    const bodyOf = async (object: KubeObject): Promise<JsonMap> => {
      const body = await bodies.read(object);
      if (object.identity.kind === "Secret") for (const value of secretValues(body)) secrets.add(value);
      return body;
    };
    const resources = await Promise.all(
      withheld
        .filter((object) => isToolKind(object.identity) || isSetting(object))
        .map(async (object) => ({
          body: await bodies.read(object),
          file: object.origin.file,
          line: object.origin.line,
          namespace: object.identity.namespace,
        })),
    );
    const settings = await Promise.all(
      objects.filter(isSetting).map(async (object) => {
        const name = identityKey(object.identity);
        return [name, asked.has(name) ? await bodyOf(object) : null] as const;
      }),
    );
    const foreign = parts.filter((part) => !isOwnSource(provider, part));
    if (resources.length > 0) this.followed.push(...foreign);

    const isOwn = read.every((install) => install.isOwn);
    const directories =
      isOwn && dependencies
        ? outermost([
            ...read.map(({ source }) => source.path),
            ...dependencies.map((path) => posix.dirname(path)),
          ])
        : foreign.length < parts.length
          ? ["."]
          : [];
    const rendering = {
      ...{ key, at: now, directories, resources, refused: [], files },
      images: [...new Set(objects.flatMap(({ images }) => images.map(({ value }) => value)))],
      digest: repository.digestUnder(directories),
      isVolatile: !dependencies || foreign.length > 0,
      objects: objects.length,
      settings: Object.fromEntries(settings),
      secrets: resources.length > 0 || asked.size > 0 ? [...secrets] : [],
    };
    return this.#definable(rendering, spec);
  }

  #definable(rendering: Rendering, spec: AppSpec): Rendering {
    return definable(rendering, this.parts.builder.limitsOnDefinitions(spec));
  }
}

function isSetting({ identity: { group, kind } }: KubeObject): boolean {
  return group === "" && (kind === "ConfigMap" || kind === "Secret");
}

/** Without those that lie in another. */
function outermost(directories: readonly string[]): string[] {
  const all = new Set(directories);
  if (all.has(".")) return ["."];
  const liesInAnother = (path: string): boolean =>
    path.includes("/") && (all.has(posix.dirname(path)) || liesInAnother(posix.dirname(path)));
  return [...all].filter((path) => !liesInAnother(path)).sort();
}
