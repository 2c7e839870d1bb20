import { isMap, type JsonMap, mapAt, parseJson, stringAt, stringifyJson } from "../../src/model/json.ts";
import { type Answer, type Relay, type Relayed, startRelay } from "../relay.ts";
import { generationLabel } from "./content.ts";
import { Traps } from "./traps.ts";

const inventoryKey = "inventory.json";

/** Towline has no switch for its fencing. What is false here is taken out of its requests on their way. */
export interface Fencing {
  /** The `uid` and `resourceVersion` that a write was planned against. */
  preconditions: boolean;
  /** The annotation that changes the version of what an interrupted deploy meant to write. */
  stamps: boolean;
  /** The inventory's record of the deploy that last began to write. */
  writer: boolean;
  /** The inventory's copy of the lane's suspension. */
  suspension: boolean;
}

/** A request on its way to the API server. */
export interface Passing {
  /** The name of the process that sent it. */
  sender: string;
  request: Relayed;
  /** What it would do to the object, if it writes and is no stamp. */
  effect: "create" | "update" | "delete" | undefined;
  namespace: string | undefined;
  name: string | undefined;
  generation: number | undefined;
  /** Resolves once the API server has acted on it. */
  delivered: Promise<void>;
  /** A trap may set this, to replace the answer of a server that did act. */
  lateAnswer?: Answer;
}

/** Every process's way to the API server. It marks each write with its generation, for the audit log to record. */
export class Gateway {
  readonly traps = new Traps<Passing, Answer>();
  /** These wait for one particular write, so they come first. */
  readonly ambushes = new Traps<Passing, Answer>();
  readonly #relays: Relay[] = [];

  constructor(
    private readonly kubeconfig: string,
    private readonly directory: string,
    public fencing: Fencing,
  ) {}

  /** Gives the path of a kubeconfig for one process. */
  async open(sender: string): Promise<string> {
    const relay = await startRelay(this.kubeconfig, this.directory);
    const reviews = new WeakMap<Relayed, () => Answer>();
    relay.review = (request) => reviews.get(request)?.();
    relay.intercept = (request) => {
      const body = request.writes ? parseJson(request.body.toString()) : {};
      const delivered = new Promise<void>((resolve) =>
        reviews.set(request, () => {
          resolve();
          return passing.lateAnswer;
        }),
      );
      const passing: Passing = { sender, request, delivered, ...describe(request, isMap(body) ? body : {}) };
      if (passing.generation) markGeneration(request, passing.generation);
      if (!this.fencing.stamps && isStamp(request)) return { status: 200, text: "{}" };
      if (passing.effect && isMap(body) && Object.values(this.fencing).includes(false))
        request.body = weakened(body, this.fencing);
      return this.ambushes.spring(passing) ?? this.traps.spring(passing);
    };
    this.#relays.push(relay);
    return relay.kubeconfig;
  }

  async close(): Promise<void> {
    await Promise.all(this.#relays.map((relay) => relay.close()));
  }
}

/** The API server ignores the parameter, and logs it. */
export function markGeneration(request: Relayed, generation: number): void {
  request.url += `${request.url.includes("?") ? "&" : "?"}${generationLabel}=${generation}`;
}

function isStamp({ url }: Relayed): boolean {
  return url.includes("fieldManager=towline-fence");
}

function describe(request: Relayed, body: JsonMap): Omit<Passing, "sender" | "request" | "delivered"> {
  const [, namespace, name] = /\/namespaces\/([^/?]+)\/\w+\/([^/?]+)/.exec(request.url) ?? [];
  const generation = Number(stringAt(body, ["metadata", "labels", generationLabel])) || undefined;
  const creates = stringAt(body, ["metadata", "resourceVersion"]) === "1";
  const writing = request.method === "DELETE" ? "delete" : creates ? "create" : "update";
  return {
    namespace,
    name,
    generation,
    effect: request.writes && name && !isStamp(request) ? writing : undefined,
  };
}

function weakened(body: JsonMap, { preconditions, writer, suspension }: Fencing): Buffer {
  const [metadata, data] = [mapAt(body, ["metadata"]), mapAt(body, ["data"])];
  if (!preconditions) {
    delete body.preconditions;
    delete metadata?.uid;
    delete metadata?.resourceVersion;
  }
  if (typeof data?.[inventoryKey] === "string") {
    const inventory = JSON.parse(data[inventoryKey]);
    if (!writer) delete inventory.writer;
    if (!suspension) delete inventory.suspension;
    data[inventoryKey] = JSON.stringify(inventory);
  }
  return Buffer.from(stringifyJson(body));
}
