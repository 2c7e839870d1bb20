import type { KubeObject } from "../model/object.ts";
import type { PastDeploy } from "../model/past-deploy.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Resolved } from "./outputs.ts";

/** A deploy that was read from the cluster. */
export interface RecalledDeploy {
  deploy: PastDeploy;
  spec: AppSpec;
  /** Absent for a deletion, and where the inventory names a release that is not kept. */
  objects?: Pick<KubeObject, "identity" | "digest">[];
  /** Present if it can be restored. */
  resolved?: Resolved;
}

/** What a cluster tells of a lane's past. */
export interface Recalled {
  /** The ids of all that it names, oldest first. */
  order: string[];
  /** Those that Redis lacks. */
  deploys: RecalledDeploy[];
  /** The deploy that last began to write. */
  writer: string | undefined;
  /** The last release or deletion. */
  standing: string | undefined;
}

/** A lane's history in Redis, for the stage that keeps another in the cluster. */
export interface LaneHistory {
  /** This deploy as of its last report, were it to end now. */
  describe(error: string | undefined): PastDeploy;
  /** Those of the ids that Redis has no deploy of this lane for, or has only by name. */
  lacking(ids: readonly string[]): Promise<string[]>;
  add(recalled: Recalled): Promise<void>;
}
