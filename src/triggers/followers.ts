import type { Config } from "../config/config.ts";
import { parseRepository } from "../model/image-reference.ts";
import { readsSource } from "../model/spec/helm.ts";
import type { Source } from "../model/spec/source.ts";
import { sourceFacts } from "../model/spec/source.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import { isTriggeredBy } from "../model/spec/triggers.ts";
import { laneName } from "../pipeline/lanes/lane.ts";
import type { GitPush, ImagePush } from "./events.ts";
import { repositoryKey } from "./repository-key.ts";

interface Follower {
  spec: AppSpec;
  /** A git ref or an OCI tag. */
  ref: string;
}

/** Which lanes of a config follow what, indexed so that a look-up does not grow with the number of apps. */
export class Followers {
  readonly #byGit = new Map<string, Follower[]>();
  readonly #byArtifact = new Map<string, Follower[]>();
  readonly #byRule = new Map<string, AppSpec[]>();
  readonly #byLane = new Map<string, AppSpec>();
  readonly #positions = new Map<AppSpec, number>();

  constructor({ apps }: Pick<Config, "apps">) {
    for (const spec of dependenciesFirst(apps)) {
      this.#positions.set(spec, this.#positions.size);
      if (isTriggeredBy(spec, "push")) for (const source of sourcesOf(spec)) this.#addSource(spec, source);
      if (!isTriggeredBy(spec, "image")) continue;
      this.#byLane.set(laneName(spec), spec);
      for (const { image } of spec.images) add(this.#byRule, parseRepository(image)?.id, spec);
    }
  }

  ofPush(push: GitPush): AppSpec[] {
    const keys = new Set(push.urls.flatMap((url) => repositoryKey(url) ?? []));
    const followers = [...keys].flatMap((key) => this.#byGit.get(key) ?? []);
    return this.ordered(followers.filter(({ ref }) => isMovedBy(push, ref)).map(({ spec }) => spec));
  }

  /** The lanes that have the pushed tag as a source. */
  ofArtifact({ repository, tag }: ImagePush): AppSpec[] {
    const followers = this.#byArtifact.get(repository.id) ?? [];
    return followers.filter(({ ref }) => ref === (tag ?? ref)).map(({ spec }) => spec);
  }

  /** The lanes with a rule for the repository, and those of `withPlaceholder` that take image updates. */
  ofImage({ repository }: ImagePush, withPlaceholder: readonly string[]): AppSpec[] {
    const named = withPlaceholder.flatMap((lane) => this.#byLane.get(lane) ?? []);
    return this.ordered([...(this.#byRule.get(repository.id) ?? []), ...named]);
  }

  /** Each once, and after the apps that it depends on, whose deploys it then waits for. */
  ordered(specs: Iterable<AppSpec>): AppSpec[] {
    const position = (spec: AppSpec): number => this.#positions.get(spec) ?? 0;
    return [...new Set(specs)].sort((a, b) => position(a) - position(b));
  }

  #addSource(spec: AppSpec, source: Source): void {
    const { followed } = sourceFacts(source);
    if (followed?.in === "git") add(this.#byGit, repositoryKey(followed.url), { spec, ref: followed.ref });
    if (followed?.in === "registry")
      add(this.#byArtifact, followed.repositoryId, { spec, ref: followed.tag });
  }
}

/** The sources that a lane's installs read. */
export function sourcesOf({ source, installs }: AppSpec): Source[] {
  return installs.flatMap((install) => (readsSource(install.recipe) ? (install.source ?? source ?? []) : []));
}

function isMovedBy({ refs, defaultBranch }: GitPush, ref: string): boolean {
  if (ref !== "HEAD") return ["", "refs/", "refs/heads/", "refs/tags/"].some((at) => refs.includes(at + ref));
  // A needless deploy changes nothing, while a missed one leaves the lane behind.
  if (!defaultBranch) return refs.some((pushed) => pushed.startsWith("refs/heads/"));
  return refs.includes(`refs/heads/${defaultBranch}`);
}

export function dependenciesFirst(apps: Config["apps"]): AppSpec[] {
  const seen = new Set<string>();
  const visit = (app: string): AppSpec[] => {
    if (seen.has(app)) return [];
    seen.add(app);
    const specs = apps.get(app) ?? [];
    return [...specs.flatMap(({ dependsOn }) => dependsOn.flatMap(visit)), ...specs];
  };
  return [...apps.keys()].flatMap(visit);
}

function add<T>(index: Map<string, T[]>, key: string | undefined, value: T): void {
  if (key === undefined) return;
  const values = index.get(key) ?? [];
  values.push(value);
  index.set(key, values);
}
