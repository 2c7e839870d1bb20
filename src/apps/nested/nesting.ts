import { isDeepStrictEqual } from "node:util";
import { PermanentError } from "../../model/errors.ts";
import { type Identity, identityKey } from "../../model/identity.ts";
import type { JsonMap } from "../../model/json.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import { checkAppCount, type Findings, type FoundApp, type FoundProblem } from "../findings.ts";
import type { Survey } from "../provider.ts";
import type { Rendering } from "./rendering.ts";
import type { Renderings, Searched } from "./renderings.ts";

const maxLevels = 10;
/** An app may change the definition of one above it, which takes further rounds to settle. */
const maxRounds = 2 * maxLevels;

/** One of Flux's or Argo CD's resources, as an app renders it. */
export interface Resource {
  body: JsonMap;
  file: string;
  line?: number | undefined;
  /** Its own, or else that of the install that rendered it. */
  namespace?: string | undefined;
  /** The apps that it came out of, the outermost first. The last has rendered it. */
  within: readonly string[];
  /** Values that may have gone into it. */
  secrets: readonly string[];
}

/** A found app, and how it differs when it is rendered only to be searched. */
export interface NestingApp extends FoundApp {
  /** In place of `keys`: with values that the cluster will have only once other apps are deployed. */
  searchedAs?: Pick<FoundApp, "keys" | "secrets"> | undefined;
  /** Nothing can be found without it, so that it cannot be read is a problem. */
  isRoot?: boolean | undefined;
}

export type Translation = { apps: NestingApp[]; problems: FoundProblem[] };

interface Source {
  name: string;
  within: readonly string[];
  /** Absent for an app that is set aside, whose last good render stands in for it. */
  app?: FoundApp | undefined;
  rendering: Rendering | undefined;
  error?: Searched["error"];
}

/** What the apps of the last round have rendered. Before the first round, that is nothing. */
export class Nest {
  /** Those of outer apps come first. */
  readonly resources: Resource[];
  /** False if an app that was never rendered may have more. */
  readonly isWhole: boolean;
  readonly #sources: ReadonlyMap<string, Source>;
  #settings: Map<string, string> | undefined;

  constructor(
    sources: readonly Source[],
    private readonly renderings: Renderings,
  ) {
    this.#sources = new Map(sources.map((source) => [source.name, source]));
    this.isWhole = sources.every(({ rendering }) => rendering);
    this.resources = sources
      .toSorted((a, b) => a.within.length - b.within.length)
      .flatMap(({ name, within, rendering }) =>
        (rendering?.resources ?? []).map((one) => ({
          ...one,
          within: [...within, name],
          secrets: rendering?.secrets ?? [],
        })),
      );
  }

  /** How many objects an app deploys. Nothing if it has not been rendered. */
  objectsOf(app: string): number | undefined {
    return this.#sources.get(app)?.rendering?.objects;
  }

  /** What an app renders or, if it fails or is set aside, last rendered. */
  renderingOf(app: string): Rendering | undefined {
    return this.#sources.get(app)?.rendering;
  }

  /** Whether that is what the app's present definition renders. */
  isCurrent(app: string): boolean {
    const source = this.#sources.get(app);
    return !!source?.app && !!source.rendering && !source.error;
  }

  /** The app that deploys a ConfigMap or Secret. */
  supplierOf(identity: Identity): string | undefined {
    this.#settings ??= new Map(
      [...this.#sources.values()].flatMap((source) =>
        Object.keys(source.rendering?.settings ?? {}).map((one) => [one, source.name]),
      ),
    );
    return this.#settings.get(identityKey(identity));
  }

  /** A ConfigMap or Secret that one of the apps deploys. Its `body` is absent if that app cannot be rendered now. */
  async setting(
    identity: Identity,
  ): Promise<{ app: string; body: JsonMap | undefined; secrets: string[] } | undefined> {
    const key = identityKey(identity);
    const source = this.#sources.get(this.supplierOf(identity) ?? "");
    if (!source) return undefined;
    const { rendering } = source.app ? await this.renderings.of(source.app, [key]) : source;
    return {
      app: source.name,
      body: rendering?.settings[key] ?? undefined,
      secrets: rendering?.secrets ?? [],
    };
  }
}

/**
 * Finds apps within apps. `translate` gives the roots for an empty nest. In each round it is given all that its last
 * apps render, until that stays the same. Gives its last apps, and the nest that they come from.
 */
export async function findNested(
  { renderings }: Survey,
  translate: (nest: Nest) => Promise<Translation>,
): Promise<Findings & { nest: Nest }> {
  let sources: Source[] = [];
  for (let round = 0; round < maxRounds; round++) {
    const nest = new Nest(sources, renderings);
    const { apps, problems } = withinLimits(await translate(nest));
    const recalled = setAside(apps, problems, nest).map((source) => recall(source, nest));
    const next = await Promise.all([...apps.map(search), ...recalled]);
    if (isDeepStrictEqual(next.map(outline), sources.map(outline))) {
      const errors = new Map(next.map(({ name, error }) => [name, error]));
      return {
        apps: apps.map((app) => ({ ...app, unread: errors.get(app.name)?.message })),
        problems: [
          ...problems,
          ...apps.flatMap((app) => problemOf(app, errors.get(app.name))),
          ...next.flatMap(refusalsIn),
        ],
        nest,
      };
    }
    sources = next;
  }
  throw new PermanentError(
    `Its apps still change each other's definitions after ${maxRounds} rounds. Look for a cycle.`,
  );

  async function search(found: NestingApp): Promise<Source> {
    const app = { ...found, ...found.searchedAs };
    return { name: app.name, within: app.within ?? [], app, ...(await renderings.of(app)) };
  }

  /** An app's own output may be what sets it aside. Were that forgotten, the app would come and go in turns. */
  async function recall({ name, within }: Pick<Source, "name" | "within">, nest: Nest): Promise<Source> {
    return { name, within, rendering: nest.renderingOf(name) ?? (await renderings.last(name)) };
  }
}

function withinLimits({ apps, problems }: Translation): Translation {
  checkAppCount(apps.length);
  const isTooDeep = ({ within = [] }: FoundApp): boolean => within.length > maxLevels;
  const message = `it is nested more than ${maxLevels} levels deep, which is the limit. Look for an app that renders itself under another name.`;
  return {
    apps: apps.filter((app) => !isTooDeep(app)),
    problems: [
      ...problems,
      ...apps
        .filter(isTooDeep)
        .map(({ name, origin, line }) => ({ file: origin.file, line, app: name, message })),
    ],
  };
}

/** What they rendered before still counts, since other apps may refer to it. */
function setAside(
  apps: readonly FoundApp[],
  problems: readonly FoundProblem[],
  { resources }: Nest,
): Pick<Source, "name" | "within">[] {
  const seen = new Set(apps.map(({ name }) => name));
  return problems.flatMap(({ app: name, file, line }) => {
    if (name === undefined || seen.has(name)) return [];
    seen.add(name);
    const resource = resources.find(
      (one) => one.file === file && one.line === line && !one.within.includes(name),
    );
    return [{ name, within: resource?.within ?? [] }];
  });
}

/** An app that was found there while the limits were wider is not gone, but must not run. */
function refusalsIn({ name, rendering }: Source): FoundProblem[] {
  const mask = new SecretMask(rendering?.secrets);
  return (rendering?.refused ?? []).map((one) => ({
    ...one,
    message: mask.hide(one.message),
    within: name,
    bars: true,
  }));
}

function outline({ name, within, rendering, error }: Source): unknown {
  return [name, within, rendering?.key, rendering?.at, error?.message];
}

/** A source that is out of reach fails its app's deploy, and is no problem of the catalogue. */
function problemOf({ name, origin, line, isRoot }: NestingApp, error: Searched["error"]): FoundProblem[] {
  if (!error || (error.stage === "fetch" && !isRoot)) return [];
  const [, file, at, rest] = /^([^\s:]+):(\d+): (.*)/s.exec(error.message) ?? [];
  if (file && rest) return [{ file, line: Number(at), message: rest, app: name }];
  return [{ file: origin.file, line, message: error.message, app: name }];
}
