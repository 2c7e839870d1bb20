import { withBegunBundles, withFinishedBundles } from "../../../inventory/bundles.ts";
import { inventoryRef } from "../../../inventory/inventory.ts";
import { PermanentError } from "../../../model/errors.ts";
import { type Done, done, type Wait, wait } from "../../stage.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Checkpoint, Plan, Unfinished } from "../checkpoint.ts";
import { deleteInventory, formerInventories, updateInventory } from "../ownership/lane-inventory.ts";
import { withFinishedInstalls, withObjects, withoutObjects, withStrays } from "../ownership/listing.ts";
import { contentDigest } from "../plan/fingerprint.ts";
import { type HookRun, hookSteps, keyOf, type Step } from "../plan/plan.ts";
import { awaitReadiness } from "./await.ts";
import { stopClocks, timeoutOf, waitingSince } from "./clocks.ts";
import { discardHooks, hookObject, runHook } from "./hooks.ts";
import { prune } from "./prune.ts";
import { writeAll } from "./write.ts";

/** Takes the unfinished steps in order, until one has to wait. */
export async function carryOut(run: ApplyRun, plan: Plan): Promise<Done<null> | Wait<Checkpoint>> {
  run.plan = plan;
  for (let [step] = plan.steps; step; [step] = plan.steps) {
    try {
      const unfinished = await take(run, step);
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

function take(run: ApplyRun, step: Step): Promise<Unfinished | undefined> {
  switch (step.kind) {
    case "list":
      return list(run);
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
  const discard = (hooks: HookRun[]): Step[] => (hooks.length > 0 ? [{ kind: "discard", hooks }] : []);

  const due = plan.steps.slice(1).flatMap((step) => (step.kind === "discard" ? step.hooks : []));
  const failedHooks = failed?.kind === "hook" ? [failed.hook] : [];
  const { onFailure } = plan;
  plan.steps = [
    ...discard([...due.filter(hasSucceeded), ...failedHooks.filter(hasPolicy("failure"))]),
    ...hookSteps(onFailure),
    ...discard(onFailure.filter(hasPolicy("success"))),
  ];
  plan.onFailure = [];
  if (plan.failure !== undefined) run.context.warn(error.message);
  // It may be thrown by a later run, which knows none of this one's secrets.
  plan.failure ??= run.context.secrets.hide(error.message);
}

/** Before the first write, so that a crash leaves nothing unlisted. */
async function list(run: ApplyRun): Promise<undefined> {
  const { address, plan, input } = run;
  const owesHooks = plan?.steps.some(({ kind }) => kind === "hook");
  await updateInventory(run, (inventory) => ({
    ...withBegunBundles(withObjects(inventory, run.objects), input?.bundles),
    firstDeploy: inventory.firstDeploy ?? run.context.deploy.id,
    // Already now, or a push that supersedes this deploy would undo them.
    overrides: input?.overrides ?? inventory.overrides,
    hooksRanFor: owesHooks ? undefined : inventory.hooksRanFor,
  }));
  for (const { ref } of formerInventories(address)) await deleteInventory(run, ref);
  address.leaving = [];
  address.wasUnnamed = undefined;
}

async function settle(run: ApplyRun, dropped: readonly string[]): Promise<undefined> {
  const { context, fence, memory } = run;
  await updateInventory(run, (inventory) => {
    const listed = withStrays(withoutObjects(inventory, dropped), fence.strays, context.now());
    return withFinishedBundles(
      withFinishedInstalls(listed, [...run.objects, ...run.hooks]),
      run.input?.bundles,
    );
  });
  if (await context.lane.resumeIfAsked()) await updateInventory(run, (inventory) => inventory);
  fence.dismissInherited();
  const current = new Set(run.objects.map(keyOf));
  memory.fingerprints = Object.fromEntries(
    Object.entries(memory.fingerprints).filter(([key]) => current.has(key)),
  );
  memory.secrets = contentDigest(run.secrets);
  memory.hooks = undefined;
  memory.waits = undefined;
}

async function unlist(run: ApplyRun): Promise<undefined> {
  await deleteInventory(run, inventoryRef(run.address, run.address.namespace));
  Object.assign(run.memory, {
    home: undefined,
    fingerprints: {},
    secrets: undefined,
    hooks: undefined,
    waits: undefined,
  });
}
