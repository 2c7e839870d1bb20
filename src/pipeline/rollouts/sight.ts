import type { Health } from "../../model/health.ts";
import type { Lane } from "../lanes/lane.ts";
import type { DeployHead } from "../lanes/record.ts";
import type { Verdict } from "../lanes/watches.ts";
import type { Release } from "./record.ts";

/** What a decision on an app's rollouts has read of the world. */
export interface Sight {
  now: number;
  /** By target. They have their history while a rollout restores. */
  lanes: ReadonlyMap<string, Lane>;
  /** By id: members, health checks and rollbacks. */
  heads: ReadonlyMap<string, DeployHead>;
  /** By target: what its watcher says. */
  verdicts: ReadonlyMap<string, Verdict | undefined>;
  /** By id: what each health check that has ended found. */
  probes: ReadonlyMap<string, Health>;
  /** By rollout: what its first member has just resolved. */
  releases: ReadonlyMap<string, Release>;
  /** By id: the rollbacks that cannot be made, and why. */
  obstacles: ReadonlyMap<string, string>;
  /** The queues of commands that have ended. */
  goneQueues: ReadonlySet<string>;
}

/** One decision on one app's rollouts. */
export interface Turn extends Sight {
  /** Has the decision be made again by then. */
  dueAt(time: number): void;
  newId(): string;
}
