import { isAutomatic, type StageName } from "../../model/deploy.ts";
import { Busy } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { describeRefusal } from "../../model/suspension.ts";
import { kinds } from "../kinds.ts";
import type { Claim } from "../lanes/lanes.ts";
import type { Records } from "../lanes/records.ts";
import { deferral, failure, supersession, type Verdict } from "../worker/verdict.ts";

/** A stage that takes its worker down every time must not do so for ever. */
const maxCrashes = 10;
const defaultDependencyWaitMs = 300_000;

/** Why a stage must not run now, if there is a reason. */
export async function checkGates(
  claim: Claim,
  stage: StageName,
  spec: AppSpec,
  records: Records,
): Promise<Verdict | undefined> {
  const { record, lane } = claim;
  const { kind, trigger } = record.terms;
  if (record.crashes >= maxCrashes) {
    return failure(
      stage,
      `${maxCrashes} workers stopped while running this stage. Check their memory limits and logs.`,
    );
  }
  if (kinds[kind].suspendable && stage === kinds[kind].stages[0] && lane.suspension?.suspended) {
    return refusal(claim, stage, describeRefusal(spec.app, spec.target, lane.suspension));
  }
  if (kind === "deploy" && stage === "fetch") return awaitDependencies(claim, spec, records);
  if (kind === "deploy" && stage === "apply" && isAutomatic(trigger) && record.content === lane.rejected) {
    return refusal(
      claim,
      stage,
      `These objects failed before and were rolled back. Change them, or run "towline deploy ${spec.app}".`,
    );
  }
  return stage === "render" ? checkNewest(claim) : undefined;
}

function refusal({ record }: Claim, stage: StageName, message: string): Verdict {
  const step = { kind: "finish", state: "failed", idle: isAutomatic(record.terms.trigger) } as const;
  return { ...failure(stage, message), step };
}

/** A fleet's shared revision can be older than one that this lane has deployed meanwhile. */
function checkNewest({ record, lane }: Claim): Verdict | undefined {
  const { terms, revision, resolvedAt = 0 } = record;
  if (terms.kind !== "deploy" || terms.options.ref !== undefined || terms.basedOn !== undefined)
    return undefined;
  if (lane.applied && resolvedAt < (lane.resolvedAt ?? 0) && revision !== lane.revision)
    return supersession(
      lane.applied,
      `Deploy ${lane.applied} has applied a newer revision, ${lane.revision}.`,
    );
  if (!terms.fleet || resolvedAt >= (lane.attemptedAt ?? 0) || revision === lane.attempted) return undefined;
  // That deploy did not finish, and may have left the rest to this one.
  return {
    step: { kind: "move", stage: "fetch" },
    fields: { terms: { ...terms, fleet: undefined }, revisions: {} },
    remark: {
      level: "warn",
      message: `This target has begun to get a newer revision, ${lane.attempted}, so it leaves the others at ${revision}.`,
    },
  };
}

async function awaitDependencies(
  claim: Claim,
  spec: AppSpec,
  records: Records,
): Promise<Verdict | undefined> {
  const { record, at } = claim;
  for (const app of spec.dependsOn) {
    const all = await Promise.all((await records.laneNames(app)).map((name) => records.lane(name)));
    const lanes = all.filter(({ cluster }) => cluster === spec.cluster);
    const unfinished = lanes.some(({ active }) => active);
    if (!unfinished && lanes.some(({ applied }) => applied)) continue;

    const awaited = `${app} to ${unfinished ? "finish its deploy" : "be deployed"} on ${spec.cluster}`;
    const limitMs = spec.wait ? spec.wait.timeoutMs : defaultDependencyWaitMs;
    if (at - (record.startedAt ?? at) < limitMs) {
      return deferral(record, new Busy(awaited), Math.random(), isAutomatic(record.terms.trigger));
    }
    return failure("fetch", `Waited ${limitMs / 1000}s for ${awaited}, as dependsOn asks.`);
  }
  return undefined;
}
