import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Forges } from "../../forges/forges.ts";
import { repositoryKey } from "../../formats/repository-key.ts";
import { configProvider } from "../../model/catalogue.ts";
import { messageOf, TransientError } from "../../model/errors.ts";
import type { Contents } from "../../pipeline/catalogue/merge.ts";
import type { Preview } from "../../pipeline/catalogue/previews.ts";
import { laneName } from "../../pipeline/lanes/lane.ts";
import { isDeleted } from "../../pipeline/lanes/releases.ts";
import { isKnownClosed } from "../pull-requests/open-requests.ts";
import { StoredRequests } from "../pull-requests/storage.ts";
import { wake } from "../pull-requests/wake.ts";
import type { SchedulerParts } from "../scheduler.ts";
import { endPreview, removeStep } from "./removal.ts";

const tickMs = 500;
/** Servers take up a config one by one. A preview stays while any has had its app's `preview` within this time. */
const vouchedMs = 5000;
/** For a preview whose app no longer says how often. */
const defaultEveryMs = 30_000;

/**
 * Removes the previews that have ended, and ends those that no request's turn will: their app has left the catalogue, or
 * their request is forgotten. Any number of servers may run it side by side.
 */
export async function clearPreviews(parts: SchedulerParts): Promise<void> {
  const { pipeline, stopping } = parts;
  const clearer = new Clearer(parts);
  while (!stopping.aborted) {
    await pipeline.withBackend(() => clearer.tick()).catch((error: unknown) => clearer.report(error));
    await sleep(tickMs, undefined, { signal: stopping }).catch(() => {});
  }
  await clearer.close();
}

/** Whether the catalogue has no such previews any more, and not just for a mistake or a failure. */
export function hasLeft({ spec }: Preview, { previewed, isWhole, problems }: Contents): boolean {
  const like = previewed.get(spec.app);
  if (like) return repositoryKey(like.previewTemplate.repository) !== repositoryKey(spec.preview.repository);
  const providers = [spec.provider, configProvider];
  return (
    isWhole &&
    !problems.some(({ app, provider }) =>
      app === undefined ? providers.includes(provider) : app === spec.app,
    )
  );
}

class Clearer {
  readonly #forges: Forges;
  /** By lane, when this process next looks whether its request is forgotten, by `performance.now`. */
  #lookAt = new Map<string, number>();
  readonly #looks = new Map<string, Promise<void>>();
  readonly #warned = new LRUCache<string, true>({ max: 1000 });

  constructor(private readonly parts: SchedulerParts) {
    this.#forges = new Forges(parts.config, parts.pipeline.backend.store.leases);
  }

  async tick(): Promise<void> {
    const { catalogue, backend } = this.parts.pipeline;
    const { keyspace } = backend.store;
    const all = await catalogue.previews.all();
    const lanes = new Set(all.map(({ spec }) => laneName(spec)));
    this.#lookAt = new Map([...this.#lookAt].filter(([lane]) => lanes.has(lane)));
    if (all.length === 0) return;
    const contents = await catalogue.all();
    const vouchFor = ({ spec }: Preview): string =>
      keyspace.key("schedule", "previews", spec.app, repositoryKey(spec.preview.repository) ?? "");
    const live = all.filter(({ leaving }) => !leaving);
    const left = live.filter((preview) => hasLeft(preview, contents));
    for (const key of new Set(live.filter((preview) => !left.includes(preview)).map(vouchFor)))
      await keyspace.redis.set(key, "", "PX", vouchedMs);
    for (const preview of left) {
      if (!(await keyspace.redis.exists(vouchFor(preview))))
        await endPreview(this.parts.pipeline, preview.spec, "its app no longer has previews");
    }
    for (const preview of live) this.#lookIfDue(preview, contents);
    for (const preview of all.filter(({ leaving }) => leaving))
      await this.#remove(preview).catch((error: unknown) => this.report(error, preview));
  }

  /** A failure that lasts is told once. The connection reports that Redis is away. */
  report(error: unknown, preview?: Preview): void {
    if (!(error instanceof TransientError))
      this.#warn(`Clearing previews failed: ${messageOf(error)}`, preview);
  }

  async close(): Promise<void> {
    await this.#forges.close();
    await Promise.all(this.#looks.values());
  }

  async #remove(preview: Preview): Promise<void> {
    const { pipeline, logger } = this.parts;
    const { app, target, namespace } = preview.spec;
    const outcome = await removeStep(pipeline, preview);
    if (outcome === "kept")
      this.#warn(
        `The preview is not removed, since another target now has its namespace ${namespace}.`,
        preview,
      );
    if (outcome !== "gone") return;
    logger.info({ app, target }, `Removed the preview, since ${preview.leaving}`);
    // Its place may be waited for, by its own request too.
    const repository = repositoryKey(preview.spec.preview.repository);
    if (repository && (await pipeline.catalogue.all()).previewed.has(app))
      await wake(pipeline.backend.store.keyspace, { step: "poll", repository });
  }

  /** Not awaited, since a forge that is slow must hold up no removal. */
  #lookIfDue(preview: Preview, { previewed }: Contents): void {
    const lane = laneName(preview.spec);
    if (this.#looks.has(lane) || performance.now() < (this.#lookAt.get(lane) ?? 0)) return;
    const like = previewed.get(preview.spec.app);
    this.#lookAt.set(lane, performance.now() + (like?.previewTemplate.everyMs ?? defaultEveryMs));
    const look = this.#look(preview, !!like && !like.barred)
      .catch((error: unknown) => this.report(error, preview))
      .finally(() => this.#looks.delete(lane));
    this.#looks.set(lane, look);
  }

  async #look({ spec }: Preview, hasTurns: boolean): Promise<void> {
    const { pipeline } = this.parts;
    const { store, lanes } = pipeline.backend;
    const { repository, number } = spec.preview;
    if (hasTurns && (await new StoredRequests(store, repositoryKey(repository) ?? "").find(number))) return;
    // A forge has no word for a request that was deleted, so a person's deletion stands for it.
    if (isDeleted(await lanes.read(laneName(spec)))) return endPreview(pipeline, spec, "it was deleted");
    const forge = this.#forges.of(repository);
    if (forge && (await isKnownClosed(forge, number)))
      await endPreview(pipeline, spec, "the request is closed");
  }

  #warn(message: string, preview: Preview | undefined): void {
    const { app, target } = preview?.spec ?? {};
    const key = `${app}/${target} ${message}`;
    if (!this.#warned.has(key)) this.parts.logger.warn({ app, target }, message);
    this.#warned.set(key, true);
  }
}
