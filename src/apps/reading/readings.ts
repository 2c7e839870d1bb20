import pLimit from "p-limit";
import type { Config } from "../../config/config.ts";
import { valuesFromOf } from "../../config/local-reads.ts";
import type { Trigger } from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import type { StageName } from "../../model/kinds.ts";
import { plainSources, verificationsOf } from "../../model/spec/plain-sources.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../../pipeline/backend.ts";
import type { DeployRecord } from "../../pipeline/lanes/record.ts";
import { Automatic } from "../../pipeline/requests/automatic.ts";
import { cancelDeploy } from "../../pipeline/requests/redis-client.ts";
import { follow } from "../../pipeline/views/follow.ts";
import { Fetched, Rendered } from "../../stages/outputs.ts";

/** Enough to keep the pools busy, and few enough that a deploy does not queue behind a whole discovery. */
const maxUnderWay = 32;
const patienceMs = 10 * 60_000;

export interface ReadingParts {
  backend: Backend;
  config: Config;
  trigger: Trigger;
  signal: AbortSignal;
}

export interface ReadingTerms {
  offline: boolean;
  /** By install. */
  revisions?: Record<string, string>;
}

interface Read {
  /** Those of its sources. */
  files: string[];
  /** The same, if the render depends on nothing else. */
  dependencies: string[] | undefined;
}

/** The source or its render is at fault, and not Redis or this process. */
export class ReadingError extends PermanentError {
  constructor(
    message: string,
    readonly stage: StageName,
  ) {
    super(message);
  }
}

/** Has the pools read for a discovery, so that the process which discovers needs no credentials and no programs. */
export class Readings {
  readonly #automatic: Automatic;
  readonly #inTurn = pLimit(maxUnderWay);

  constructor(readonly parts: ReadingParts) {
    this.#automatic = new Automatic(parts.backend, parts.config);
  }

  async browse(spec: AppSpec, terms: ReadingTerms): Promise<Fetched> {
    return this.#fetched(await this.#run("browse", spec, terms));
  }

  /** It needs no cluster unless the spec reads one, or its chart renders only for one. */
  async render(spec: AppSpec, revisions: Record<string, string> = {}): Promise<Rendered & Read> {
    let offline = !readsCluster(spec) || !spec.cluster;
    const record = await this.#run("nested", spec, { offline, revisions }).catch((error: unknown) => {
      if (!offline || !spec.cluster || !(error instanceof ReadingError) || error.stage !== "render")
        throw error;
      offline = false;
      return this.#run("nested", spec, { offline, revisions }).catch((second: unknown) => {
        // That the cluster is out of reach says less than why the render failed.
        throw second instanceof ReadingError && second.stage === "fetch" ? error : second;
      });
    });
    const { dependencies: files = [], isFixedBySource } = await this.#fetched(record);
    if (!record.render) throw new Error(`Deploy ${record.id} has succeeded without a render.`);
    const rendered = await this.parts.backend.store.blobs.getJson(record.render, Rendered);
    return { ...rendered, files, dependencies: offline && isFixedBySource ? files : undefined };
  }

  #fetched({ id, fetch }: DeployRecord): Promise<Fetched> {
    if (!fetch) throw new Error(`Deploy ${id} has succeeded without a fetch.`);
    return this.parts.backend.store.blobs.getJson(fetch, Fetched);
  }

  #run(
    kind: "browse" | "nested",
    spec: AppSpec,
    { offline, revisions = {} }: ReadingTerms,
  ): Promise<DeployRecord> {
    const { backend, config, trigger, signal } = this.parts;
    return this.#inTurn(async () => {
      signal.throwIfAborted();
      const entry = await this.#automatic.entry(kind, { spec }, trigger);
      Object.assign(entry.terms.options, offline && { offline });
      entry.fields.revisions = revisions;
      await backend.lanes.submit([entry], config.history.keep);
      const patience = new AbortController();
      const giveUp = (): void => patience.abort();
      const timer = setTimeout(giveUp, patienceMs);
      signal.addEventListener("abort", giveUp);
      try {
        if (!signal.aborted) for await (const _ of follow(backend, entry.id, { signal: patience.signal }));
      } finally {
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
      }
      const record = await backend.records.get(entry.id);
      if (record.state === "succeeded") return record;
      if (record.error) throw new ReadingError(record.error.message, record.error.stage);
      await cancelDeploy(backend, entry.id, "Its discovery has given up on it.");
      signal.throwIfAborted();
      const why = record.stage
        ? `No ${record.stage} worker finished it within ${patienceMs / 60_000} minutes.`
        : "It was cancelled.";
      throw new ReadingError(why, "fetch");
    });
  }
}

function readsCluster(spec: AppSpec): boolean {
  const { installs, decrypt } = spec;
  const logins = [
    ...plainSources(spec).map(({ source }) => source),
    ...installs.flatMap(({ recipe }) => recipe ?? []),
    ...verificationsOf(spec).map(({ verification }) => verification),
  ];
  return (
    (typeof decrypt === "object" && "secret" in decrypt) ||
    logins.some((holder) => ["secret", "caSecret", "owner"].some((key) => Reflect.get(holder, key))) ||
    installs.some(
      ({ substitute, recipe }) =>
        substitute?.from.some(({ values }) => !values) ||
        valuesFromOf(recipe).some((entry) => "key" in entry),
    )
  );
}
