import { groupBy } from "../../model/group-by.ts";
import { stepIndexOf } from "../../model/spec/rollout.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { isTriggeredBy } from "../../model/spec/triggers.ts";
import type { Backend } from "../backend.ts";
import { type Lane, laneName } from "../lanes/lane.ts";
import { isDeleted, lastAttempt } from "../lanes/releases.ts";
import type { AutomaticRequest } from "./automatic-request.ts";

/**
 * Replaces the requests for targets of a rollout by one for each target that the rollout reaches, in the place of the
 * first. Also gives the specs of each app that has safeguards.
 */
export async function widenToRollouts(
  backend: Backend,
  asked: readonly AutomaticRequest[],
): Promise<{ requests: AutomaticRequest[]; specsOf: Map<string, AppSpec[]> }> {
  const specsOf = new Map<string, AppSpec[]>();
  const replacements = new Map<AutomaticRequest, AutomaticRequest[]>();
  const guarded = groupBy(
    asked.filter(({ spec }) => spec.rollout || spec.approval),
    ({ spec }) => spec.app,
  );
  const widen = async ([app, own]: [string, AutomaticRequest[]]): Promise<void> => {
    const inSteps = own.filter(({ spec }) => spec.rollout);
    const listed = (inSteps.length > 0 && (await backend.catalogue.specs(app))) || [];
    const given = new Map([...listed, ...own.map(({ spec }) => spec)].map((spec) => [spec.target, spec]));
    specsOf.set(app, [...given.values()]);
    const reached = inSteps.length > 0 ? await reachOf(backend, [...given.values()], inSteps) : [];
    for (const [at, request] of inSteps.entries()) replacements.set(request, at === 0 ? reached : []);
  };
  await Promise.all([...guarded].map(widen));
  return { requests: asked.flatMap((request) => replacements.get(request) ?? request), specsOf };
}

/** It goes up to the first step that has a target which lacks its trigger. Nothing if that leaves out all that were asked for. */
async function reachOf(
  { lanes }: Backend,
  specs: AppSpec[],
  asked: readonly AutomaticRequest[],
): Promise<AutomaticRequest[]> {
  const byTarget = new Map(asked.map((request) => [request.spec.target, request]));
  const updates = [...new Set(asked.flatMap((request) => request.updates ?? []))];
  const cause = asked.some((request) => !request.updates) ? "push" : "image";
  const ordered = specs.filter(({ rollout }) => rollout).sort((a, b) => stepIndexOf(a) - stepIndexOf(b));
  const unasked = ordered.filter(({ target }) => !byTarget.has(target));
  const read = await lanes.readAll(unasked.map(laneName), { withHistory: true });
  // A deleted app is brought back only by a request for that very lane, and a new tag installs none.
  const takesIt = (lane: Lane | undefined): boolean =>
    !!lane && !isDeleted(lane) && (cause === "push" || !!lastAttempt(lane));
  const lacking = unasked.filter((spec, at) => !isTriggeredBy(spec, cause) || !takesIt(read[at]));
  const last = lacking[0] ? stepIndexOf(lacking[0]) : Number.POSITIVE_INFINITY;
  const reached = ordered.filter((spec) => stepIndexOf(spec) <= last && !lacking.includes(spec));
  if (!reached.some(({ target }) => byTarget.has(target))) return [];
  return reached.map((spec) => ({
    spec,
    isNew: byTarget.get(spec.target)?.isNew,
    updates: updates.length > 0 && isTriggeredBy(spec, "image") ? updates : undefined,
  }));
}
