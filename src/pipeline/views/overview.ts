import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Config } from "../../config/config.ts";
import { withoutUserInfo } from "../../formats/git-url.ts";
import { isFinal } from "../../model/deploy.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import type { Source } from "../../model/spec/source.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Backend } from "../backend.ts";
import { DeployRecord, laneName } from "../lanes/record.ts";

const Head = DeployRecord.pick({
  terms: true,
  state: true,
  stage: true,
  createdAt: true,
  finishedAt: true,
  waitingFor: true,
  error: true,
  subject: true,
});
const headFields = Object.keys(Head.shape);
const Images = z.array(z.object({ resultImage: z.string() }));
const maxMessageLength = 300;

interface Glance {
  head: LaneSummary["latest"];
  subject: string | undefined;
  images: string[];
}

/** Reads lanes for a list of thousands: never a deploy's objects, and a finished deploy only once. */
export class Overview {
  readonly #finished = new LRUCache<string, Glance>({ max: 20_000 });

  constructor(
    private readonly backend: Backend,
    private readonly config: () => Config,
    private readonly explain: (error: unknown) => unknown,
  ) {}

  /** The configured lanes and those that have history. */
  all(): Promise<LaneSummary[]> {
    return this.#summaries(() => true);
  }

  /** The lanes that these deploys belong to. */
  async of(ids: readonly string[]): Promise<LaneSummary[]> {
    const { keyspace } = this.backend.store;
    const lanes = Promise.all(ids.map((id) => keyspace.redis.hget(keyspace.key("deploy", id), "lane")));
    const names = new Set(await lanes.catch((error) => Promise.reject(this.explain(error))));
    return this.#summaries((name) => names.has(name));
  }

  /** Calls `listener` with the id of each deploy that changes. Gives the function that stops it. */
  listen(listener: (id: string) => void): Promise<() => void> {
    return this.backend.signals.listen("changed", undefined, listener);
  }

  async #summaries(wanted: (name: string) => boolean): Promise<LaneSummary[]> {
    // A lane without a cluster is named only when it is deployed, after the kubeconfig context of that moment.
    const specs = [...this.config().apps.values()].flat().filter(({ cluster }) => cluster !== "");
    const byName = new Map(specs.map((spec) => [laneName(spec), spec]));
    try {
      const names = [...new Set([...byName.keys(), ...(await this.backend.records.laneNames())])];
      return await Promise.all(
        names
          .filter(wanted)
          .sort()
          .map((name) => this.#summary(name, byName.get(name))),
      );
    } catch (error) {
      throw this.explain(error);
    }
  }

  async #summary(name: string, spec: AppSpec | undefined): Promise<LaneSummary> {
    const lane = await this.backend.records.lane(name);
    const latest = await this.#glance(lane.latest);
    const applied = await this.#glance(lane.applied);
    const slash = name.indexOf("/");
    const app = name.slice(0, slash);
    return {
      app,
      target: name.slice(slash + 1),
      cluster: spec?.cluster ?? lane.cluster,
      source: spec?.source && describeSource(spec.source),
      configured:
        !!spec ||
        !!this.config()
          .apps.get(app)
          ?.some(({ cluster }) => cluster === ""),
      latest: latest?.head,
      applied: lane.applied === undefined ? undefined : { id: lane.applied, revision: lane.revision },
      suspension: lane.suspension?.suspended ? lane.suspension : undefined,
      drift: lane.drift,
      subject: applied?.subject,
      images: applied?.images ?? [],
    };
  }

  async #glance(id: string | undefined): Promise<Glance | undefined> {
    if (id === undefined) return undefined;
    const known = this.#finished.get(id);
    if (known) return known;
    const { keyspace, blobs } = this.backend.store;
    const key = keyspace.key("deploy", id);
    const [sealed, ...values] = await keyspace.redis.hmgetBuffer(key, "images", ...headFields);
    if (values.every((value) => value === null)) return undefined;
    const head = Head.parse(Object.fromEntries(headFields.map((name, at) => [name, values[at]?.toString()])));
    const images = sealed ? Images.parse(blobs.sealer.openJson(sealed)) : [];
    const glance = {
      head: describe(id, head),
      subject: head.subject,
      images: [...new Set(images.map(({ resultImage }) => resultImage))],
    };
    if (isFinal(head.state)) this.#finished.set(id, glance);
    return glance;
  }
}

function describe(id: string, head: z.infer<typeof Head>): Glance["head"] {
  const { terms, state, stage, createdAt, finishedAt, waitingFor, error } = head;
  return {
    ...{ id, kind: terms.kind, state, trigger: terms.trigger, stage },
    waitingFor: waitingFor && clipped(waitingFor),
    createdAt: new Date(createdAt).toISOString(),
    finishedAt: finishedAt ? new Date(finishedAt).toISOString() : undefined,
    error: error && { stage: error.stage, message: clipped(error.message) },
  };
}

function clipped(message: string): string {
  const line = message.replace(/\s+/g, " ");
  return line.length > maxMessageLength ? `${line.slice(0, maxMessageLength)}…` : line;
}

function describeSource(source: Source): LaneSummary["source"] {
  const { location, ref } = sourceFacts(source);
  return location === undefined ? undefined : { url: withoutUserInfo(location), ref, path: source.path };
}
