import { LostKeyError, UsageError } from "../../model/errors.ts";
import { fetches, type KindTraits } from "../../model/kinds.ts";
import type { RequestOptions } from "../../model/options.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { Resolved } from "../../stages/outputs.ts";
import type { Backend } from "../backend.ts";
import { type Lane, laneName } from "../lanes/lane.ts";
import { type DeployRecord, kindOf } from "../lanes/record.ts";
import {
  isOnlyNamed,
  isRelease,
  obstacleToCorrection,
  rollbackInEffect,
  rollbackTarget,
  writersIn,
} from "../lanes/releases.ts";

interface Search {
  backend: Backend;
  kind: KindTraits;
  request: RequestOptions;
  spec: AppSpec;
  lane: Lane;
}

type Find = (search: Search) => Promise<DeployRecord | undefined>;

const bases: Record<KindTraits["purpose"], Find> = {
  source: promoted,
  objects: promoted,
  images: promoted,
  files: promoted,
  listing: promoted,
  children: promoted,
  merge: promoted,
  restore: restored,
  drift: compared,
  removal: removed,
  suspension: applied,
  history: removed,
  health: removed,
};

/** The earlier deploy that a request starts from, if it starts from one. */
export async function findBasis(
  search: Search,
): Promise<{ basis?: DeployRecord | undefined; warning?: string }> {
  const { purpose } = search.kind;
  const { blobs } = search.backend.store;
  try {
    const basis = await bases[purpose](search);
    if (basis?.isKeyLost) throw new LostKeyError();
    if (basis && !fetches(search.kind)) {
      await Promise.all([blobs.get(basis.spec), basis.resolve && blobs.get(basis.resolve)]);
    }
    return { basis };
  } catch (error) {
    if (!(error instanceof LostKeyError)) throw error;
  }
  const lost = "is encrypted with a key that is not in encryptionKey";
  if (purpose === "suspension") return {};
  if (purpose === "removal")
    return { warning: `The last release ${lost}, so any delete hooks in it are not run.` };
  throw new UsageError(
    `The release that this ${search.kind.noun} of ${search.lane.name} starts from ${lost}. Add that key, or deploy from the source.`,
  );
}

async function applied({ backend, lane }: Search): Promise<DeployRecord | undefined> {
  return lane.applied ? backend.records.find(lane.applied) : undefined;
}

async function promoted({
  backend,
  request: { promote, ref },
  spec,
}: Search): Promise<DeployRecord | undefined> {
  if (!promote) return undefined;
  if (ref) throw new UsageError("A promotion brings its own revision, so it takes no ref.");
  const { records } = backend;
  const { applied } = await records.lane(laneName({ app: spec.app, target: promote }));
  const record = await records.find(applied ?? promote);
  if (record?.terms.confinedTo !== undefined) {
    throw new UsageError(
      `Deploy ${record.id} was read from the cluster, and no encryptionKey vouches for it, so it cannot be promoted. Name the revision with --ref, or give all machines one encryptionKey.`,
    );
  }
  if (record) return checkRelease(record, record.terms.app === spec.app, spec.app);
  throw new UsageError(
    `${JSON.stringify(promote)} is neither a deploy nor a target where ${spec.app} has succeeded.`,
  );
}

async function restored({ backend: { records }, request: { to }, lane }: Search): Promise<DeployRecord> {
  // A repeated rollback needs no target, since a gate refuses it.
  const id = to ?? (rollbackTarget(lane) ?? (rollbackInEffect(lane) && { id: lane.applied }))?.id;
  if (id === undefined && writersIn(lane).some(isOnlyNamed)) {
    throw new UsageError(
      `The cluster does not keep every release of ${lane.name}, so what to restore is not clear. Name it with --to.`,
    );
  }
  if (id === undefined)
    throw new UsageError(`${lane.name} has no successful deploy that differs from the current one.`);
  const record = await records.get(id);
  return checkRelease(record, record.lane === lane.name, lane.name);
}

function compared(search: Search): Promise<DeployRecord | undefined> {
  const { kind, lane } = search;
  if (!lane.applied) throw new UsageError(`${lane.name} has no successful deploy to compare with.`);
  const obstacle = kind.writes && obstacleToCorrection(lane);
  if (obstacle) throw new UsageError(obstacle);
  return applied(search);
}

/** A delete that is given only a namespace must not reach the app in another. */
async function removed(search: Search): Promise<DeployRecord | undefined> {
  const { installs, namespace } = search.spec;
  const record = await applied(search);
  if (installs.length > 0 || !namespace || !record?.resolve) return record;
  const stored = await search.backend.store.blobs.getJson(record.resolve, Resolved);
  return stored.namespace === namespace ? record : undefined;
}

function checkRelease(record: DeployRecord, isOwn: boolean, owner: string): DeployRecord {
  const { id, terms, state } = record;
  if (!isOwn) throw new UsageError(`Deploy ${id} is not one of ${owner}.`);
  if (isRelease(record) && kindOf(record).writes) return record;
  throw new UsageError(`${id} is not a successful deploy: it is a ${terms.kind}, and ${state}.`);
}
