import type { Config } from "../config/config.ts";
import type { Trigger } from "../model/deploy.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Backend } from "../pipeline/backend.ts";
import { laneName } from "../pipeline/lanes/lane.ts";
import { Automatic, type Queued } from "../pipeline/requests/automatic.ts";
import { placeholderLanes } from "../pipeline/worker/placeholders.ts";
import { invalidateTags } from "../registry/tag-cache.ts";
import { takesImages } from "./baseline.ts";
import type { GitPush, ImagePush } from "./events.ts";
import { Followers } from "./followers.ts";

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
    const requests = this.#followers.ofPush(push).map((spec) => ({ spec }));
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
    const specs = this.#followers.ordered([...updates.keys(), ...sourced]);
    const requests = specs.map((spec) => ({ spec, updates: updates.get(spec) }));
    return requests.length > 0 ? this.#automatic.deploy(requests, trigger) : [];
  }

  async #usersOf(push: ImagePush): Promise<AppSpec[]> {
    const { lanes, store } = this.backend;
    const specs = this.#followers.ofImage(push, await placeholderLanes(store, push.repository.id));
    const inUse = (await lanes.readAll(specs.map(laneName), { withHistory: true })).map(takesImages);
    return specs.filter((_, at) => inUse[at]);
  }
}
