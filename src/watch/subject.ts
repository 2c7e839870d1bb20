import { type InventoryLane, inventoryLane } from "../inventory/format.ts";
import { isFinal } from "../model/deploy.ts";
import type { BlobId } from "../model/object.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import { accountOf, enforceCluster, LimitError, type Limits, type ServiceAccount } from "../model/team.ts";
import { currentLimits } from "../pipeline/catalogue/limits.ts";
import { headOf, historyOf, splitLaneName, writerOf } from "../pipeline/lanes/lane.ts";
import type { Job } from "../pipeline/lanes/queues.ts";
import { findWhereabouts } from "../pipeline/views/home.ts";
import type { WatcherParts } from "./parts.ts";

/** Lanes with a service account share their watches only with each other, since those run with its rights. */
export type ClusterPlace = Pick<AppSpec, "cluster" | "remote"> & { account?: ServiceAccount | undefined };

/** What the watcher keeps of a lane, from Redis and the catalogue. */
export interface Subject {
  name: string;
  place: ClusterPlace;
  /** Its limits, or why they keep it from being watched. */
  limits: readonly Limits[] | LimitError;
  inventory: InventoryLane;
  /** Absent where the cluster's kubeconfig decides. */
  namespace: string | undefined;
  readiness: AppSpec["readiness"];
  celReadiness?: AppSpec["celReadiness"];
  applied: string | undefined;
  /** The deploy that last wrote, or is first about to. */
  last: { id: string; spec: BlobId } | undefined;
  /** A deploy of this Redis has begun to write, and has not ended. */
  isWriting: boolean;
  /** The deploys that have ended without success. An inventory goes on naming such a writer as unfinished. */
  stopped: string[];
  /** The job of a deploy that waits for readiness. */
  waiting: Job | undefined;
}

/** The name under which a cluster is leased. */
export function clusterKey({ cluster, remote, account }: ClusterPlace): string {
  const name = remote ? `${cluster}/${remote.namespace}/${remote.kymaName}` : cluster;
  return account ? `${name}/as/${account.namespace ?? ""}/${account.name}` : name;
}

/** A lane that Redis does not know is looked for where the catalogue has it. Nothing if neither places it. */
export async function readSubject(
  { backend, catalogue, config }: Pick<WatcherParts, "backend" | "catalogue" | "config">,
  name: string,
): Promise<Subject | undefined> {
  const lane = await backend.lanes.read(name);
  const found = await findWhereabouts(backend, lane);
  const spec = found?.spec ?? (await catalogue.spec(splitLaneName(name)));
  if (!spec) return undefined;
  const active = headOf(lane, lane.active);
  const { limits, account } = await confinementOf(spec, { config: config(), catalogue });
  return {
    name,
    place: { cluster: spec.cluster, remote: spec.remote, account },
    limits,
    inventory: inventoryLane(spec),
    namespace: found?.namespace ?? spec.namespace,
    readiness: spec.readiness,
    celReadiness: spec.celReadiness,
    applied: lane.applied,
    last: found && { id: found.deploy.id, spec: found.deploy.spec },
    isWriting: writerOf(lane) !== undefined,
    stopped: historyOf(lane).flatMap(({ id, state }) =>
      isFinal(state) && state !== "succeeded" ? [id] : [],
    ),
    waiting:
      active?.hold?.on === "readiness" ? { queues: active.queues, stage: "apply", id: active.id } : undefined,
  };
}

async function confinementOf(
  spec: AppSpec,
  parts: Parameters<typeof currentLimits>[1],
): Promise<Pick<Subject, "limits"> & Pick<ClusterPlace, "account">> {
  try {
    const limits = await currentLimits(spec, parts);
    enforceCluster(limits, spec);
    return { limits, account: accountOf(limits, spec.namespace) };
  } catch (error) {
    if (error instanceof LimitError) return { limits: error };
    throw error;
  }
}
