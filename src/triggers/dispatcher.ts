import type { Config } from "../config/config.ts";
import type { Trigger } from "../model/deploy.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Backend } from "../pipeline/backend.ts";
import { type Lane, laneName } from "../pipeline/lanes/lane.ts";
import { isDeleted } from "../pipeline/lanes/releases.ts";
import { Automatic, type Queued } from "../pipeline/requests/automatic.ts";
import { placeholderLanes } from "../pipeline/worker/placeholders.ts";
import { baseFollowers } from "../pipeline/worker/remote-bases.ts";
import { invalidateTags } from "../registry/tag-cache.ts";
import { takesImages } from "./baseline.ts";
import type { GitPush, ImagePush } from "./events.ts";
import { Followers, repositoriesOf } from "./followers.ts";

/** Turns pushes into deploys of one config's lanes. Each call resolves once Redis has them all. */
export class Dispatcher {
  readonly #followers: Followers;
  readonly #automatic: Automatic;

  constructor(
    private readonly backend: Backend,
    readonly config: Config,
  ) {
    this.#followers = new Followers(config);
    this.#automatic = new Automatic(backend, config);
  }

  async gitPushed(push: GitPush, trigger: Trigger): Promise<Queued[]> {
    const indexed = await Promise.all(
      repositoriesOf(push).map((key) => baseFollowers(this.backend.store, key)),
    );
    const onBase = await this.#whose(this.#followers.ofBasePush(push, indexed.flat()), isNotDeleted);
    const specs = this.#followers.ordered([...this.#followers.ofPush(push), ...onBase]);
    const requests = specs.map((spec) => ({ spec }));
    return requests.length > 0 ? this.#automatic.deploy(requests, trigger) : [];
  }

  async imagesPushed(pushes: readonly ImagePush[], trigger: Trigger): Promise<Queued[]> {
    const updates = new Map<AppSpec, string[]>();
    for (const push of new Map(pushes.map((push) => [push.repository.id, push])).values()) {
      const { id } = push.repository;
      // First, so that a lane which is not yet known to use the image cannot go on to read the old tags.
      await invalidateTags(this.backend.store.cache, id);
      for (const spec of await this.#usersOf(push)) updates.set(spec, [...(updates.get(spec) ?? []), id]);
    }
    const sourced = pushes.flatMap((push) => this.#followers.ofArtifact(push));
    const onRepository = new Set(pushes.flatMap((push) => this.#followers.ofArtifactRepository(push)));
    const maybeSourced = await this.#whose([...onRepository], isNotDeleted);
    const specs = this.#followers.ordered([...updates.keys(), ...sourced, ...maybeSourced]);
    const requests = specs.map((spec) => ({ spec, updates: updates.get(spec) }));
    return requests.length > 0 ? this.#automatic.deploy(requests, trigger) : [];
  }

  async #usersOf(push: ImagePush): Promise<AppSpec[]> {
    const withPlaceholder = await placeholderLanes(this.backend.store, push.repository.id);
    return this.#whose(this.#followers.ofImage(push, withPlaceholder), takesImages);
  }

  /** The specs whose lane passes the test. */
  async #whose(specs: readonly AppSpec[], passes: (lane: Lane) => boolean): Promise<AppSpec[]> {
    if (specs.length === 0) return [];
    const passed = (await this.backend.lanes.readAll(specs.map(laneName), { withHistory: true })).map(passes);
    return specs.filter((_, at) => passed[at]);
  }
}

/** Only a push to its own source's ref or tag brings a deleted app back. */
function isNotDeleted(lane: Lane): boolean {
  return !isDeleted(lane);
}
