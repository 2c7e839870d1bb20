import { isDeepStrictEqual } from "node:util";
import { ApiError, immutableFields, isConflict } from "../../../kube/errors.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import { holdsData, isCrd, isCustom, isShared, isStatefulSet } from "../object-kinds.ts";
import { appliedBy, fieldsOf, project } from "../ownership/managed-fields.ts";
import { sharersOf, takenOver } from "../ownership/ownership.ts";
import { refusal } from "../refusals.ts";
import { outgoing } from "../steps/outgoing.ts";
import { plannedAgainst } from "../steps/preconditions.ts";
import { protectingMark } from "./leftovers.ts";

export interface DryRunResult {
  /** `reclaimed`: the values are right, but someone else has become the owner of some. */
  effect: "created" | "updated" | "replaced" | "reclaimed" | "unchanged";
  /** What the API server would store, if it could tell. */
  next?: JsonMap | undefined;
  /** Fields differ that are still Towline's, which a hand edit would have taken from it. So a deploy has set them. */
  isRewritten?: boolean;
}

/** Asks the API server what applying `object` would do. */
export async function dryRun(
  run: ApplyRun,
  object: KubeObject,
  live: JsonMap | undefined,
): Promise<DryRunResult> {
  const { body } = await outgoing(run, object, live);
  try {
    const options = { ...run.writing(object), dryRun: true };
    const { body: next } = await run.cluster.apply(plannedAgainst(body, live), options);
    if (live) checkSharers(run, object, live, next);
    if (!live) return { effect: "created", next };
    const effect = effectOf(live, next, options.manager);
    // All targets of an app write a shared object under one name.
    const mayTell = effect === "updated" && !isShared(object.identity);
    return { effect, next, isRewritten: mayTell && differsInOwnFields(live, next, options.manager) };
  } catch (error) {
    if (!live || !isInvalid(error)) throw error;
    if (immutableFields(error).length > 0) {
      await checkReplaceable(run, object, live, error);
      return { effect: "replaced" };
    }
    // Until the takeover, the former tool's fields stay and may clash with ours, as `value` does with `valueFrom`.
    if (!takenOver(object.identity, live, run.manager(object))) throw error;
    await checkValidAsNew(run, object);
    return { effect: "updated" };
  }
}

function effectOf(live: JsonMap, next: JsonMap, manager: string): DryRunResult["effect"] {
  const values = (body: JsonMap): JsonMap => ({
    ...body,
    metadata: { ...mapAt(body, ["metadata"]), managedFields: null },
  });
  if (!isDeepStrictEqual(values(live), values(next))) return "updated";
  const owned = (body: JsonMap): JsonMap => fieldsOf(appliedBy(body, manager));
  return isDeepStrictEqual(owned(live), owned(next)) ? "unchanged" : "reclaimed";
}

function differsInOwnFields(live: JsonMap, next: JsonMap, manager: string): boolean {
  const fields = fieldsOf(appliedBy(live, manager));
  return Object.keys(fields).length > 0 && !isDeepStrictEqual(project(live, fields), project(next, fields));
}

function isInvalid(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 422 && !isConflict(error);
}

function checkSharers(run: ApplyRun, object: KubeObject, live: JsonMap, next: JsonMap): void {
  if (!isCrd(object.identity) || run.context.deploy.options.takeOwnership) return;
  const apps = sharersOf(live, run.address.app);
  if (apps.length === 0 || isDeepStrictEqual(live.spec, next.spec)) return;
  throw refusal(
    object,
    `the app ${apps.join(" and ")} has deployed it with another definition. Make them the same, or deploy with --take-ownership to change it for all.`,
  );
}

/** Throws unless `error`, about an immutable field, may be answered by deleting the object and making it anew. */
export async function checkReplaceable(
  run: ApplyRun,
  object: KubeObject,
  live: JsonMap,
  error: unknown,
): Promise<void> {
  const problem = `${immutableFields(error).join(", ")} cannot be changed`;
  const risk = riskOfRecreating(object, live);
  if (risk) {
    const words = error instanceof ApiError ? error.causes.map(({ message }) => message.split("\n")[0]) : [];
    throw refusal(
      object,
      `${problem} (${words.join("; ")}). It is not recreated even with --force, because ${risk}. Undo the change, or delete the object yourself.`,
    );
  }
  if (!run.context.deploy.options.force)
    throw refusal(object, `${problem}. Deploy with --force to recreate it.`);
  await checkValidAsNew(run, object);
}

function riskOfRecreating({ identity, policy }: KubeObject, live: JsonMap): string | undefined {
  if (holdsData(identity)) return "it holds data";
  if (isCustom(identity)) return "its controller may delete data along with it";
  if (policy.keep || protectingMark(live)) return "it is annotated to be kept";
  const claims = stringAt(live, ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]);
  return isStatefulSet(identity) && claims === "Delete" ? "its volumes would be deleted with it" : undefined;
}

/** The API server validates a new object before it notices that the name is taken. */
export async function checkValidAsNew(run: ApplyRun, object: KubeObject): Promise<void> {
  const { body } = await outgoing(run, object, undefined);
  try {
    await run.cluster.create(body, { ...run.writing(object), dryRun: true });
  } catch (error) {
    if (isConflict(error)) return;
    // The object that is there still holds its addresses, ports and share of the quota.
    if (error instanceof ApiError && /already allocated|exceeded quota/.test(error.serverMessage)) return;
    throw error;
  }
}
