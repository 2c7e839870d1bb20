import { setTimeout as delay } from "node:timers/promises";
import type { Api } from "./api.ts";
import type { Faults } from "./faults.ts";
import { createLogServer, type KeyPair } from "./log-server.ts";
import { hasEnded, type Pod, pathOf, podSchema } from "./pod.ts";
import { listenOnFreePort, loopback } from "./ports.ts";
import { type PodEvent, simulate } from "./simulate.ts";

const nodeName = "sandbox";
const attempts = 5;

/** Stands in for the scheduler and the kubelet. It reports on pods, and runs no containers. */
export class SimulatedNode {
  readonly #api: Api;
  readonly #faults: Faults;
  readonly #logs: ReturnType<typeof createLogServer>;
  readonly #stopping = new AbortController();
  /** By uid, the newest state of each pod that is being dealt with. */
  readonly #newest = new Map<string, Pod>();

  constructor(api: Api, keyPair: KeyPair, faults: Faults) {
    this.#api = api;
    this.#faults = faults;
    this.#logs = createLogServer(keyPair);
  }

  async start(): Promise<void> {
    const labels = { "kubernetes.io/hostname": nodeName, "kubernetes.io/os": "linux" };
    await this.#api.write("POST", "/api/v1/nodes", {
      metadata: { name: nodeName, labels },
      status: {
        addresses: [{ type: "InternalIP", address: loopback }],
        daemonEndpoints: { kubeletEndpoint: { Port: await listenOnFreePort(this.#logs) } },
        conditions: [{ type: "Ready", status: "True", message: "Simulated: it runs no containers." }],
      },
    });
    // Admission taints a new node as not ready, and DaemonSets would then want no pod on it.
    await this.#api.write("PATCH", `/api/v1/nodes/${nodeName}`, { spec: { taints: null } });
    void this.#api.watch(
      "/api/v1/pods",
      this.#stopping.signal,
      (pod) => void this.#follow(podSchema.parse(pod)),
    );
  }

  stop(): void {
    this.#stopping.abort();
    this.#logs.close();
    this.#logs.closeAllConnections();
  }

  async #follow(pod: Pod): Promise<void> {
    const { uid } = pod.metadata;
    const alreadyFollowed = this.#newest.has(uid);
    this.#newest.set(uid, pod);
    if (alreadyFollowed) return;
    let done: Pod | undefined;
    let failures = 0;
    for (let next = pod; next !== done && failures < attempts; next = this.#newest.get(uid) ?? next) {
      if (this.#stopping.signal.aborted) break;
      try {
        await this.#advance(next);
        done = next;
      } catch {
        await delay(100 * 2 ** failures++, undefined, { ref: false });
      }
    }
    this.#newest.delete(uid);
  }

  /** Takes one step. The watch reports its result, which leads to the next. */
  async #advance(pod: Pod): Promise<void> {
    const { name, uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    const path = pathOf(pod);
    if (deletionTimestamp) {
      // A Job replaces or counts a pod only once that has a final phase.
      if (!hasEnded(pod) && pod.spec.restartPolicy !== "Always") {
        await this.#api.write("PATCH", `${path}/status`, { metadata: { uid }, status: { phase: "Failed" } });
      } else if (deletionGracePeriodSeconds !== 0) {
        await this.#api.write("DELETE", path, { gracePeriodSeconds: 0, preconditions: { uid } });
      }
    } else if (!pod.spec.nodeName) {
      if (pod.spec.schedulingGates.length > 0) return;
      await this.#api.write("POST", `${path}/binding`, {
        metadata: { name, uid },
        target: { name: nodeName },
      });
    } else if (!hasEnded(pod) && !reportsItsImages(pod)) {
      const now = new Date().toISOString();
      const { status, events } = simulate(pod, this.#faults, now);
      // Events go first, so that whoever sees the status also finds its explanation. A namespace that is
      // being deleted refuses them.
      await Promise.allSettled(events.map((event) => this.#post(pod, event, now)));
      await this.#api.write("PATCH", `${path}/status`, { metadata: { uid }, status });
    }
  }

  async #post({ metadata }: Pod, { fieldPath, ...event }: PodEvent, now: string): Promise<void> {
    const { name, namespace, uid } = metadata;
    await this.#api.write("POST", `/api/v1/namespaces/${namespace}/events`, {
      metadata: { generateName: `${name}-` },
      involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid, fieldPath },
      source: { component: "kubelet", host: nodeName },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      ...event,
    });
  }
}

function reportsItsImages({ spec, status }: Pod): boolean {
  return spec.containers.every(({ image }, index) => status.containerStatuses[index]?.image === image);
}
