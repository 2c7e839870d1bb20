import { withFinishedBundles } from "../../../inventory/bundles.ts";
import { parseOwner } from "../../../inventory/signature.ts";
import { PermanentError } from "../../../model/errors.ts";
import { type Done, done, type Wait, wait } from "../../stage.ts";
import type { ApplyRun } from "../apply-run.ts";
import { removeHelmRecords } from "../charts/helm-records.ts";
import { withFinishedCharts } from "../charts/records.ts";
import { moveChartSecret, removeChartSecret, trimChartSecret } from "../charts/secret.ts";
import type { Checkpoint, Plan, Unfinished } from "../checkpoint.ts";
import { removeFromCluster } from "../history/keep.ts";
import { formerInventories } from "../ownership/former-inventories.ts";
import { withFinishedInstalls, withoutObjects, withStrays } from "../ownership/listing.ts";
import { finished, taken } from "../ownership/writer.ts";
import { outlastsPhase } from "../plan/due-hooks.ts";
import { jobsThatRan } from "../plan/expired-jobs.ts";
import { contentDigest } from "../plan/fingerprint.ts";
import { discardSteps, type HookRun, hookSteps, keyOf, type Step } from "../plan/plan.ts";
import { awaitReadiness } from "./await.ts";
import { listed } from "./begin.ts";
import { stopClocks, timeoutOf, waitingSince } from "./clocks.ts";
import { discardHooks, hookObject, runHook } from "./hooks.ts";
import { preconditionsOf } from "./preconditions.ts";
import { prune } from "./prune.ts";
import { writeAll } from "./write.ts";

/** Takes the unfinished steps in order, until one has to wait. */
export async function carryOut(run: ApplyRun, plan: Plan): Promise<Done<null> | Wait<Checkpoint>> {
  run.plan = plan;
  for (let [step] = plan.steps; step; [step] = plan.steps) {
    try {
      const unfinished = await take(run, plan, step);
      if (unfinished) return await postpone(run, plan, unfinished);
      stopClocks(run, plan.steps.shift());
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      turnToFailure(run, plan, error);
    }
    plan.waitingSince = undefined;
  }
  if (plan.failure !== undefined) throw new PermanentError(plan.failure);
  return done(null);
}

function take(run: ApplyRun, plan: Plan, step: Step): Promise<Unfinished | undefined> {
  switch (step.kind) {
    case "list":
      return list(run, plan);
    case "write":
      return writeAll(run, step.changes);
    case "await":
      return awaitReadiness(run, step.keys);
    case "hook":
      return runHook(run, step.hook);
    case "discard":
      return discardHooks(run, step.hooks);
    case "prune":
      return prune(run, step.keys, step.drain);
    case "settle":
      return settle(run, step.dropped);
    case "unlist":
      return unlist(run);
  }
}

async function postpone(run: ApplyRun, plan: Plan, unfinished: Unfinished): Promise<Wait<Checkpoint>> {
  const now = run.context.now();
  const timeoutMs = timeoutOf(run);
  const patienceMs = Math.min(unfinished.patienceMs ?? timeoutMs, timeoutMs);
  const waitedMs = Math.max(0, now - waitingSince(run, plan, unfinished.rest));
  if (waitedMs >= patienceMs) throw await unfinished.giveUp(describeDuration(patienceMs));

  if (unfinished.rest) plan.steps[0] = unfinished.rest;
  const delayMs = Math.min(run.pace.nextDelay(waitedMs, now), patienceMs - waitedMs);
  const on = plan.steps[0]?.kind === "hook" ? "hook" : "readiness";
  return wait(run.checkpoint(plan), Math.ceil(now + delayMs), { reason: unfinished.reason, on });
}

function describeDuration(ms: number): string {
  return ms >= 60_000 && ms % 60_000 === 0 ? `${ms / 60_000}m` : `${ms / 1000}s`;
}

/** Replaces the remaining steps, pruning among them, with what a failure asks of the hooks. */
function turnToFailure(run: ApplyRun, plan: Plan, error: PermanentError): void {
  const [failed] = plan.steps;
  const hasPolicy = (policy: "success" | "failure") => (hook: HookRun) =>
    run.hook(hook).policy.hook?.deleteOn.includes(policy) === true;
  const hasSucceeded = (hook: HookRun): boolean =>
    run.outcomes.hookState(hookObject(run, hook), hook.event) === "succeeded";
  const goesByPhase = (hook: HookRun): boolean => !outlastsPhase(run.hook(hook), hook);

  const due = plan.steps.slice(1).flatMap((step) => (step.kind === "discard" ? step.hooks : []));
  const failedHooks = failed?.kind === "hook" ? [failed.hook] : [];
  const byPhase = [...due.filter(hasSucceeded), ...failedHooks.filter(hasPolicy("failure"))].filter(
    goesByPhase,
  );
  const { onFailure, discardOnFailure = [] } = plan;
  plan.steps = [
    ...discardSteps([...byPhase, ...discardOnFailure]),
    ...hookSteps(onFailure),
    ...discardSteps(onFailure.filter(hasPolicy("success"))),
  ];
  plan.onFailure = [];
  plan.discardOnFailure = undefined;
  if (plan.failure !== undefined) run.context.warn(error.message);
  // It may be thrown by a later run, which knows none of this one's secrets.
  plan.failure ??= run.context.secrets.hide(error.message);
}

async function list(run: ApplyRun, plan: Plan): Promise<undefined> {
  const { address, cluster, inventory, signal } = run;
  // A new plan has been listed as it began. This is for a later suspension, and for a checkpoint of an older worker.
  await inventory.update((found) => listed(run, plan, found));
  for (const { ref, owner } of formerInventories(address)) {
    await removeFromCluster(run, parseOwner(owner));
    await moveChartSecret(run, parseOwner(owner));
    await run.against(ref, async (live) => {
      if (!live) return;
      await run.beforeWriting([]);
      await cluster.delete(ref, { preconditions: preconditionsOf(live), signal });
    });
  }
  address.leaving = [];
  address.wasUnnamed = undefined;
}

async function settle(run: ApplyRun, dropped: readonly string[]): Promise<undefined> {
  const { context, fence, inventory, memory } = run;
  const before = inventory.current;
  const jobs = await jobsThatRan(run);
  await fence.withdraw((found) => {
    const strays = withStrays({ ...found, jobs }, fence.strays, context.now());
    const installed = withFinishedInstalls(withoutObjects(strays, dropped), [...run.objects, ...run.hooks]);
    return finished(run, withFinishedCharts(run, withFinishedBundles(installed, run.input?.bundles)));
  });
  await trimChartSecret(run, before);
  await removeHelmRecords(run);
  if (await context.lane.resumeIfAsked()) await inventory.update((found) => found);
  const current = new Set(run.objects.map(keyOf));
  memory.fingerprints = Object.fromEntries(
    Object.entries(memory.fingerprints).filter(([key]) => current.has(key)),
  );
  memory.secrets = contentDigest(run.secrets);
  memory.hooks = undefined;
  memory.waits = undefined;
}

async function unlist(run: ApplyRun): Promise<undefined> {
  await removeChartSecret(run);
  await run.fence.withdraw((found) => finished(run, taken(run, found)));
  await removeFromCluster(run, run.address);
  Object.assign(run.memory, {
    home: undefined,
    fingerprints: {},
    secrets: undefined,
    hooks: undefined,
    waits: undefined,
  });
}
