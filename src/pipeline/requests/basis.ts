import type { DeployRequest } from "../../api/client.ts";
import type { DeployKind } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { Resolved } from "../../stages/outputs.ts";
import type { Backend } from "../backend.ts";
import { kinds } from "../kinds.ts";
import { type DeployRecord, type LaneRecord, laneName } from "../lanes/record.ts";
import type { Records } from "../lanes/records.ts";
import { lastDifferent } from "./restoring.ts";

/** The earlier deploy that a request starts from, if it starts from one. */
export async function findBasis(
  backend: Backend,
  request: DeployRequest & { kind: DeployKind },
  spec: AppSpec,
  lane: LaneRecord,
): Promise<DeployRecord | undefined> {
  const { records } = backend;
  const { kind, to, promote, ref } = request;
  const name = laneName(spec);
  if (kind === "rollback") return to ? succeeded(records, to, spec, name) : previous(records, name);
  if (kinds[kind].stages[0] === "fetch") {
    if (promote && ref) throw new UsageError("A promotion brings its own revision, so it takes no ref.");
    return promote ? promoted(records, promote, spec) : undefined;
  }
  if (kind === "correct" && lane.latest !== lane.applied) {
    throw new UsageError(
      `The latest deploy of ${name} has not succeeded, so there is nothing to correct it to.`,
    );
  }
  if (!lane.applied && (kind === "drift" || kind === "correct")) {
    throw new UsageError(`${name} has no successful deploy to compare with.`);
  }
  const applied = lane.applied ? await records.find(lane.applied) : undefined;
  return kind === "delete" && (await isElsewhere(backend, spec, applied)) ? undefined : applied;
}

/** A delete that is given only a namespace must not reach the app in another. */
async function isElsewhere(
  { store }: Backend,
  { installs, namespace }: AppSpec,
  applied: DeployRecord | undefined,
): Promise<boolean> {
  if (installs.length > 0 || !namespace || !applied?.resolve) return false;
  return (await store.blobs.getJson(applied.resolve, Resolved)).namespace !== namespace;
}

async function previous(records: Records, lane: string): Promise<DeployRecord> {
  const history: DeployRecord[] = [];
  for await (const record of records.history([lane])) history.push(record);
  const found = lastDifferent(history);
  if (found) return found;
  throw new UsageError(`${lane} has no successful deploy that differs from the current one.`);
}

async function promoted(records: Records, from: string, spec: AppSpec): Promise<DeployRecord> {
  const { applied } = await records.lane(laneName({ app: spec.app, target: from }));
  if (applied || (await records.find(from))) return succeeded(records, applied ?? from, spec);
  throw new UsageError(
    `${JSON.stringify(from)} is neither a deploy nor a target where ${spec.app} has succeeded.`,
  );
}

async function succeeded(
  records: Records,
  id: string,
  { app }: AppSpec,
  lane?: string,
): Promise<DeployRecord> {
  const record = await records.get(id);
  if (record.terms.app !== app || (lane && record.lane !== lane)) {
    throw new UsageError(`Deploy ${id} is not one of ${lane ?? app}.`);
  }
  if (record.state === "succeeded" && record.content && kinds[record.terms.kind].writes) return record;
  throw new UsageError(
    `${id} is not a successful deploy: it is a ${record.terms.kind}, and ${record.state}.`,
  );
}
