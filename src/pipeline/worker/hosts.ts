/** How long a host may end no call before it counts as silent. Being wrong costs little: a slot is lent for a while. */
const silenceMs = 200;

/** What a host's lease lets one run do. */
export interface Visit {
  /** Whether the run has a call under way, and the host is silent. */
  isStuck(): boolean;
  call<T>(work: () => Promise<T>): Promise<T>;
  end(): void;
}

interface Host {
  /** What each visit is to be told when it is stuck. */
  visits: Map<Visit, () => void>;
  calls: number;
  isSilent: boolean;
  /** Starts anew whenever a call ends. */
  clock: NodeJS.Timeout;
}

/** The clusters, git hosts and registries that one pool's runs are at, and which of them are silent. */
export class Hosts {
  readonly #hosts = new Map<string, Host>();

  /** Nothing if `limit` runs are there already. `onStuck` is called again and again while the visit is stuck. */
  visit(name: string, limit: number, onStuck: () => void): Visit | undefined {
    const host = this.#hosts.get(name) ?? this.#watch(name);
    if (host.visits.size >= limit) return undefined;
    let calls = 0;
    const restart = (): void => {
      host.isSilent = false;
      if (host.visits.size > 0) host.clock.refresh();
    };
    const visit: Visit = {
      isStuck: () => calls > 0 && host.isSilent,
      async call(work) {
        calls++;
        if (host.calls++ === 0) restart();
        if (host.isSilent) onStuck();
        try {
          return await work();
        } finally {
          calls--;
          host.calls--;
          restart();
        }
      },
      end: () => {
        if (!host.visits.delete(visit) || host.visits.size > 0) return;
        clearInterval(host.clock);
        this.#hosts.delete(name);
      },
    };
    host.visits.set(visit, onStuck);
    return visit;
  }

  #watch(name: string): Host {
    const clock = setInterval(() => {
      host.isSilent = host.calls > 0;
      for (const [visit, onStuck] of host.visits) if (visit.isStuck()) onStuck();
    }, silenceMs).unref();
    const host: Host = { visits: new Map(), calls: 0, isSilent: false, clock };
    this.#hosts.set(name, host);
    return host;
  }
}
