import { isDeepStrictEqual } from "node:util";
import {
  ApiError,
  immutableAmong,
  immutableFields,
  isConflict,
  isLostInConversion,
} from "../../../kube/errors.ts";
import { type JsonMap, mapAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Draft } from "../gaps/draft.ts";
import { isCrd, isShared } from "../object-kinds.ts";
import { appliedBy, fieldsOf, project } from "../ownership/managed-fields.ts";
import { sharersOf } from "../ownership/ownership.ts";
import { refusal } from "../refusals.ts";
import { sendDryRun } from "../steps/send.ts";
import { checkReplaceable, checkValidAsNew, isAlwaysReplaced } from "./replacement.ts";

export interface DryRunResult {
  /** `reclaimed`: the values are right, but someone else has become the owner of some. */
  effect: "created" | "updated" | "replaced" | "reclaimed" | "unchanged";
  /** What the API server would store, if it could tell. */
  next?: JsonMap | undefined;
  /** Fields differ that are still Towline's, which a hand edit would have taken from it. So a deploy has set them. */
  isRewritten?: boolean;
  /** As in a `Change`. */
  displaces?: string[];
}

/** Asks the API server what the write would do. */
export async function dryRun(run: ApplyRun, draft: Draft): Promise<DryRunResult> {
  const { object, live, stuck } = draft;
  if (!live) return { effect: "created", next: await sendDryRun(run, draft) };
  if (stuck.length > 0) {
    await checkReplaceable(run, draft, stuck);
    return { effect: "replaced" };
  }
  const result = await dryRunUpdate(run, draft, live).catch((error) => afterRefusal(run, draft, error));
  if (result.effect !== "updated" || !isAlwaysReplaced(run, draft, live)) return result;
  await checkValidAsNew(run, object);
  return { effect: "replaced" };
}

async function dryRunUpdate(run: ApplyRun, draft: Draft, live: JsonMap): Promise<DryRunResult> {
  const { object, manager } = draft;
  const next = await sendDryRun(run, draft);
  checkSharers(run, object, live, next);
  if (draft.removesMore) return { effect: "updated" };
  const effect = effectOf(live, next, manager);
  // All targets of an app write a shared object under one name.
  const mayTell = effect === "updated" && !isShared(object.identity);
  return { effect, next, isRewritten: mayTell && differsInOwnFields(live, next, manager) };
}

async function afterRefusal(run: ApplyRun, draft: Draft, error: unknown): Promise<DryRunResult> {
  // A dry-run is the apply alone. Fields that the write removes first may clash with ours, as `value` does with `valueFrom`.
  const isPrepared = draft.handover !== undefined || draft.patch.length > 0;
  const immutable = isPrepared ? immutableAmong(error) : immutableFields(error);
  if (immutable.length > 0) {
    await checkReplaceable(run, draft, immutable, error);
    return { effect: "replaced" };
  }
  if (!isPrepared || !isAboutFields(error)) throw error;
  await checkValidAsNew(run, draft.object);
  return { effect: "updated" };
}

function effectOf(live: JsonMap, next: JsonMap, manager: string): DryRunResult["effect"] {
  // The generation of some kinds rises even when `[]` only takes the place of no list, which is stored the same.
  const values = (body: JsonMap): JsonMap => ({
    ...body,
    metadata: { ...mapAt(body, ["metadata"]), managedFields: null, generation: null },
  });
  if (!isDeepStrictEqual(values(live), values(next))) return "updated";
  const owned = (body: JsonMap): JsonMap => fieldsOf(appliedBy(body, manager));
  return isDeepStrictEqual(owned(live), owned(next)) ? "unchanged" : "reclaimed";
}

function differsInOwnFields(live: JsonMap, next: JsonMap, manager: string): boolean {
  const fields = fieldsOf(appliedBy(live, manager));
  return Object.keys(fields).length > 0 && !isDeepStrictEqual(project(live, fields), project(next, fields));
}

function isAboutFields(error: unknown): boolean {
  return (
    error instanceof ApiError && !isConflict(error) && (error.status === 422 || isLostInConversion(error))
  );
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
