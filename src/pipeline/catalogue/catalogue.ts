import type { Config } from "../../config/config.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Store } from "../../store/store.ts";
import {
  type CatalogueEntry,
  type Contents,
  configListing,
  idsOfIncluded,
  mergeContents,
  mergeListings,
  setAside,
} from "./merge.ts";
import { StoredPreviews } from "./previews.ts";
import { type Listed, StoredProvider } from "./stored-provider.ts";

/** Says what is wanted: the config's apps, and those that discovery has stored. A config alone needs no Redis. */
export class Catalogue {
  readonly previews: StoredPreviews;
  readonly #listed = new Map<string, Listed>();
  #last: { config: Config; parts: Listed[]; contents: Contents } | undefined;

  constructor(
    private readonly store: Store,
    private readonly config: () => Config,
  ) {
    this.previews = new StoredPreviews(store);
  }

  /** Loads this app alone. */
  async entry(app: string): Promise<CatalogueEntry | undefined> {
    const config = this.config();
    const own = configListing(config, app);
    if (own) return mergeListings(config, app, [own]);
    const [included] = idsOfIncluded(config).map((id) => this.#provider(id).listing(app));
    const found = await Promise.all([
      included?.then((last) => setAside(config, app, last)),
      ...[...config.discover.values()].map(({ id }) => this.#provider(id).listing(app)),
    ]);
    return mergeListings(
      config,
      app,
      found.filter((listing) => listing !== undefined),
    );
  }

  /** Nothing for an app that is unknown or gone. */
  async specs(app: string): Promise<AppSpec[] | undefined> {
    const specs = (await this.entry(app))?.specs;
    return specs?.length ? specs : undefined;
  }

  /** A preview's too. */
  async spec(lane: { app: string; target: string }): Promise<AppSpec | undefined> {
    const listed = (await this.specs(lane.app))?.find(({ target }) => target === lane.target);
    return listed ?? (await this.previews.find(lane))?.spec;
  }

  /** After the first call, it loads only the apps that have changed. */
  async all(): Promise<Contents> {
    const config = this.config();
    const [included, discovered] = await Promise.all([
      Promise.all(idsOfIncluded(config).map((id) => this.listedBy(id))),
      Promise.all(
        [...config.discover.values()].map(async ({ name, id }) => [name, await this.listedBy(id)] as const),
      ),
    ]);
    const parts = [...included, ...discovered.map(([, listed]) => listed)];
    const last = this.#last;
    if (
      last?.config === config &&
      parts.every(
        (part, at) => part.version === last.parts[at]?.version && part.isDamaged === last.parts[at].isDamaged,
      )
    )
      return last.contents;
    const contents = mergeContents(config, new Map(discovered), included[0]);
    this.#last = { config, parts, contents };
    return contents;
  }

  /** What one provider has stored, whether or not another has the same apps. */
  async listedBy(id: string): Promise<Listed> {
    const listed = await this.#provider(id).read(this.#listed.get(id));
    this.#listed.set(id, listed);
    return listed;
  }

  #provider(id: string): StoredProvider {
    return new StoredProvider(this.store, id);
  }
}
