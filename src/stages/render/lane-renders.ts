import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import { stringifyJson } from "../../model/json.ts";
import { BlobId } from "../../model/object.ts";
import { blobIdOf } from "../../store/blobs.ts";
import { limitsOf } from "../limits.ts";
import type { Fetched } from "../outputs.ts";
import type { Services, StageContext } from "../stage.ts";
import { Lookup, type Lookups } from "./helm/lookups.ts";
import type { UnplacedObject } from "./place.ts";
import { Index } from "./store-objects.ts";
import type { Transforms } from "./transforms/transforms.ts";

const KeptRender = z.object({
  install: z.string(),
  /** The first deploy of the inventory that it was made for. One lane can meet several, in several clusters. */
  home: z.string(),
  /** For one that was made before there was an inventory: the lane's last writer then, or empty text for none. */
  madeAfter: z.string().optional(),
  /** A digest of all that it was made from. */
  key: z.string(),
  index: BlobId,
  packs: z.array(BlobId),
  lookups: z.array(Lookup),
  /** The last deploy to use it, and the lane's applied one if that did too. */
  deploys: z.array(z.string()),
});
type KeptRender = z.infer<typeof KeptRender>;

export interface WantedRender {
  install: string;
  files: BlobId;
  /** All that the render is made from, given the id of its files. */
  keyWith(files: BlobId): unknown;
  lookups: Lookups | undefined;
}

const note = "renders";
/** How many of a lane's other inventories keep their renders. */
const otherHomes = 3;
/** How long a deploy takes up what a diff has shown. */
const previewTtlMs = 86_400_000;

/**
 * The renders that a lane keeps to itself: its latest, and its last successful one. A chart may make up
 * passwords and certificates, which must neither change on every deploy nor turn up anywhere else.
 */
export class LaneRenders {
  /** Newest first. */
  #earlier: Promise<KeptRender[]> | undefined;
  readonly #used: KeptRender[] = [];
  readonly #lookups: Lookups[] = [];

  constructor(
    private readonly fetched: Fetched,
    private readonly transforms: Transforms,
    private readonly services: Services,
    private readonly context: StageContext,
  ) {}

  /** The values of the Secrets that charts have looked up. */
  get secrets(): string[] {
    return this.#lookups.flatMap(({ secrets }) => [...secrets]);
  }

  async remember(
    wanted: WantedRender,
    render: () => Promise<UnplacedObject[]>,
  ): Promise<{ value: UnplacedObject[]; cached: boolean }> {
    const { install, files, keyWith, lookups } = wanted;
    const { blobs, cache } = this.services;
    const { deploy, spec } = this.context;
    const home = this.fetched.firstDeploy;
    if (home === undefined) return { value: await render(), cached: false };

    if (lookups) this.#lookups.push(lookups);
    const key = blobs.sealer.digest(stringifyJson(keyWith(files)));
    const preview = {
      kind: "previews",
      // A confined app can write any `home` into its own inventory.
      key: [home, install, key, deploy.applied, ...(limitsOf(this.context).length > 0 ? [spec.app] : [])],
      schema: KeptRender,
      ttlMs: previewTtlMs,
    };
    const reuse = async (kept: KeptRender | undefined): Promise<UnplacedObject[] | undefined> => {
      const fits = kept && (kept.key === key || (await this.#formerKeys(wanted)).includes(kept.key));
      const objects = fits ? await this.#load(kept) : undefined;
      if (!kept || !objects || (await lookups?.stillHold(kept.lookups, objects)) === false) return undefined;
      this.#used.push({
        ...kept,
        home,
        key,
        deploys: [deploy.id, ...kept.deploys.filter((id) => id === deploy.applied)],
      });
      return objects;
    };
    const own = await this.#earlierOf(install);
    let value = await reuse(own[0]);
    value ??= await reuse(own.slice(1).find((kept) => this.#isApplied(kept)));
    if (home !== deploy.id) value ??= await reuse(await cache.get(preview));
    if (value) return { value, cached: true };

    value = await render();
    const [index, packs] = [await blobs.putJson(value), [...new Set(value.map(({ body }) => body))]];
    const kept = {
      ...{ install, home, key, index, packs, lookups: lookups?.made ?? [], deploys: [deploy.id] },
      ...(home === deploy.id && { madeAfter: deploy.lastWriter ?? "" }),
    };
    this.#used.push(kept);
    if (!deploy.kind.writes && home !== deploy.id) await cache.set(preview, kept);
    return { value, cached: false };
  }

  /**
   * What the lane's last successful deploy rendered for an install, if that is still kept. It has been through
   * today's transforms, so that it differs from today's render only if the chart's own output does.
   */
  async applied(install: string): Promise<UnplacedObject[] | undefined> {
    const kept = (await this.#earlierOf(install)).find((one) => this.#isApplied(one));
    const objects = kept && (await this.#load(kept));
    const fetched = this.fetched.installs.find(({ name }) => name === install);
    if (!objects || !fetched) return undefined;
    try {
      return (await this.transforms.ofKept(fetched, objects)).value;
    } catch (error) {
      // A patch for an object that the chart did not have then.
      if (error instanceof PermanentError) return objects;
      throw error;
    }
  }

  /** Takes back the last render, which the deploy has only compared. */
  discardLast(): void {
    this.#used.pop();
  }

  /** Before anything is applied, so that a deploy that follows a failed one sends the same passwords. */
  async save(): Promise<void> {
    if (!this.context.deploy.kind.writes || !this.#earlier) return;
    const earlier = await this.#earlier;
    const home = this.fetched.firstDeploy;
    const others = [...new Set(earlier.map((kept) => kept.home))].filter((other) => other !== home);
    const isUsed = ({ install, index }: KeptRender): boolean =>
      this.#used.some((used) => used.install === install && used.index === index);
    const staying = earlier.filter((kept) =>
      kept.home === home ? this.#isApplied(kept) && !isUsed(kept) : others.indexOf(kept.home) < otherHomes,
    );
    const all = [...this.#used, ...staying];
    const blobs = all.flatMap(({ index, packs }) => [index, ...packs]);
    await this.context.lane.write(note, all, [...new Set(blobs)]);
  }

  /** Setting a first encryption key changes every digest, but must change no password. */
  async #formerKeys({ files, keyWith }: WantedRender): Promise<string[]> {
    const { blobs } = this.services;
    const pack = await blobs.get(files);
    return blobs.sealer.formerDigests.map((digest) => digest(stringifyJson(keyWith(blobIdOf(digest(pack))))));
  }

  async #earlierOf(install: string): Promise<KeptRender[]> {
    this.#earlier ??= this.context.lane.read(note, z.array(KeptRender)).then((list) => list ?? []);
    const { id, lastWriter = "" } = this.context.deploy;
    const home = this.fetched.firstDeploy;
    // No cluster has it yet. New passwords would be other content, and void the approval that a first deploy waits for.
    const isUnwritten = ({ madeAfter }: KeptRender): boolean => home === id && madeAfter === lastWriter;
    return (await this.#earlier).filter(
      (kept) => (kept.home === home || isUnwritten(kept)) && kept.install === install,
    );
  }

  #isApplied({ deploys }: KeptRender): boolean {
    return deploys.some((id) => id === this.context.deploy.applied);
  }

  async #load({ index, packs }: KeptRender): Promise<UnplacedObject[] | undefined> {
    const { blobs } = this.services;
    return (await blobs.touch([index, ...packs])) ? blobs.getJson(index, Index) : undefined;
  }
}
