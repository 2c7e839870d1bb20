import { checkReadiness, describeLog, hookLog } from "../../../health/readiness.ts";
import { isForbidden, isNotFound } from "../../../kube/errors.ts";
import { PermanentError } from "../../../model/errors.ts";
import { describeIdentity } from "../../../model/identity.ts";
import { type JsonMap, mapAt, numberAt, stringAt } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Unfinished } from "../checkpoint.ts";
import type { Draft } from "../gaps/draft.ts";
import { isAwaitedAsHelmHook, isCustom, isJob, isShared, runsToAnEnd } from "../object-kinds.ts";
import { ownershipConflict } from "../ownership/claims.ts";
import { isWriter } from "../ownership/writer.ts";
import { hookId, outlastsPhase } from "../plan/due-hooks.ts";
import { isWebhookDown, passingObstacle } from "../plan/obstacles.ts";
import { type HookRun, keyOf, type Step } from "../plan/plan.ts";
import { checkValidAsNew } from "../plan/replacement.ts";
import { allAnswered, describeObject, explained } from "../refusals.ts";
import { annotate, outgoing } from "./outgoing.ts";
import { isTerminating, preconditionsOf } from "./preconditions.ts";
import { send } from "./send.ts";

/** Tells this deploy's hook from an earlier one of the same name. */
const runAnnotation = "towline.dev/hook-run";
/** A finished Job must outlast the time between two looks at it, or nobody learns how it ended. */
const shortestTtlSeconds = 60;

/** The hook's object under the name that it has in this deploy. */
export function hookObject(run: ApplyRun, hook: HookRun): KubeObject {
  const object = run.hook(hook);
  return { ...object, identity: { ...object.identity, name: hook.name } };
}

export async function runHook(run: ApplyRun, hook: HookRun): Promise<Unfinished | undefined> {
  const object = hookObject(run, hook);
  const waiting = (reason: string, why: string, patienceMs?: number): Unfinished => ({
    reason,
    patienceMs,
    giveUp: (after) => hookFailure(run, hook, `has not finished after ${after}: ${why}`),
  });

  // The checkpoint is older than the inventory after a failover to a replica that fell behind.
  const writer = run.inventory.stored?.writer;
  if (isWriter(run, writer) && writer?.discardedHooks?.includes(hookId(hook))) {
    run.outcomes.setHookState(object, hook.event, "succeeded");
    return undefined;
  }
  if (run.outcomes.hookState(object, hook.event) !== "running") {
    try {
      await run.reread(object);
      const started = await run.against(object, (live) => start(run, hook, object, live));
      const earlier = `the earlier ${describeIdentity(object.identity)}`;
      if (!started) return waiting(`${earlier} to be deleted`, `${earlier} is still being deleted`);
    } catch (error) {
      const obstacle = passingObstacle(error, {});
      if (obstacle) return waiting(obstacle.reason, `it waits for ${obstacle.reason}`, obstacle.patienceMs);
      if (error instanceof PermanentError) run.outcomes.setHookState(object, hook.event, "failed");
      throw explained(object, error);
    }
    run.outcomes.setHookState(object, hook.event, "running");
    run.context.log.info(`Running the ${hook.event} hook ${describeIdentity(object.identity)}`);
  }

  const { cluster, signal, context, memory } = run;
  const isAwaited = object.policy.hook?.argo || isAwaitedAsHelmHook(object.identity);
  const verdicts = await checkReadiness(isAwaited ? [object] : [], {
    cluster,
    signal,
    rules: context.config.readiness,
    hook: true,
  });
  const { state, message = "" } = verdicts.get(keyOf(object)) ?? { state: "ready" };
  if (state === "failed") throw await hookFailure(run, hook, `failed: ${message}`);
  if (state === "pending")
    return waiting(`the ${hook.event} hook ${describeIdentity(object.identity)}`, message);

  run.outcomes.setHookState(object, hook.event, "succeeded");
  const { finished, lingering } = earlierHooks(run);
  const lingers = outlastsPhase(object, hook) && object.policy.hook?.deleteOn.includes("success");
  memory.hooks = {
    content: run.content,
    finished: [...finished, hookId(hook)],
    lingering: lingers ? [...lingering, { ...hook, ranBy: context.deploy.id }] : lingering,
  };
  await run.remember();
  return undefined;
}

/** Refuses a malformed hook before anything is written. Any other refusal may be gone by its turn. */
export async function checkHooks(run: ApplyRun, steps: readonly Step[]): Promise<void> {
  const objects = new Set(steps.flatMap((step) => (step.kind === "hook" ? [run.hook(step.hook)] : [])));
  const checks = [...objects]
    .filter(({ identity }) => !isCustom(identity))
    .map(async (object) => {
      try {
        await checkValidAsNew(run, object);
      } catch (error) {
        if (!isForbidden(error) && !isNotFound(error) && !isWebhookDown(error))
          throw explained(object, error);
      }
    });
  await allAnswered(checks);
}

/** What unfinished deploys of the same objects have run. */
export function earlierHooks({ memory, content }: ApplyRun): { finished: string[]; lingering: HookRun[] } {
  const { finished = [], lingering = [] } = memory.hooks?.content === content ? memory.hooks : {};
  return { finished, lingering };
}

/** False while an earlier hook of the same name is in the way. */
async function start(
  run: ApplyRun,
  hook: HookRun,
  object: KubeObject,
  found: JsonMap | undefined,
): Promise<boolean> {
  if (isThisRun(run, hook, found)) return true;
  if (isTerminating(found)) return false;
  const refused = ownershipConflict(run, object, found, run.inventory.current);
  if (refused) throw refused;
  const draft = await hookDraft(run, hook);

  await run.beforeWriting([object]);
  let live = found;
  if (live && isRemade(object)) {
    await run.cluster.delete(object, { preconditions: preconditionsOf(live), signal: run.signal });
    live = await run.reread(object);
    if (live) return false;
    await run.context.checkClaim();
  }
  run.saw(object, await send(run, draft, live));
  return true;
}

/** A Job is remade whatever its policy: else one that failed would block the lane until someone deleted it. */
function isRemade({ identity, policy }: KubeObject): boolean {
  if (isShared(identity)) return false;
  return runsToAnEnd(identity) || policy.hook?.deleteOn.includes("before-creation") === true;
}

async function hookDraft(run: ApplyRun, hook: HookRun): Promise<Draft> {
  const object = hookObject(run, hook);
  const draft = await outgoing(run, object, undefined);
  const { body } = draft;
  annotate(body, { [runAnnotation]: runMark(run, hook) });
  body.metadata = { ...mapAt(body, ["metadata"]), name: hook.name };
  const ttl = numberAt(body, ["spec", "ttlSecondsAfterFinished"]);
  if (isJob(object.identity) && ttl !== undefined && ttl < shortestTtlSeconds) {
    body.spec = { ...mapAt(body, ["spec"]), ttlSecondsAfterFinished: shortestTtlSeconds };
  }
  return draft;
}

function runMark({ context }: ApplyRun, { event, ranBy }: HookRun): string {
  return `${ranBy ?? context.deploy.id} ${event}`;
}

function isThisRun(run: ApplyRun, hook: HookRun, live: JsonMap | undefined): boolean {
  return stringAt(live, ["metadata", "annotations", runAnnotation]) === runMark(run, hook);
}

async function hookFailure(run: ApplyRun, hook: HookRun, what: string): Promise<PermanentError> {
  const object = hookObject(run, hook);
  run.outcomes.setHookState(object, hook.event, "failed");
  const [log] = await Promise.all([hookLog(object, run.cluster, run.signal), run.maskSecrets()]);
  return new PermanentError(`The ${hook.event} hook ${describeObject(object)} ${what}${describeLog(log)}`);
}

export async function discardHooks(run: ApplyRun, hooks: readonly HookRun[]): Promise<undefined> {
  const deletable = hooks.filter((hook) => !isShared(run.hook(hook).identity));
  const objects = deletable.map((hook) => hookObject(run, hook));
  await Promise.all(objects.map((object) => run.reread(object)));
  await run.beforeWriting(objects);
  await noteDiscarded(run, deletable);
  const deletions = deletable.map((hook) => {
    const object = hookObject(run, hook);
    return run.against(object, async (live) => {
      if (!live || !isThisRun(run, hook, live)) return;
      await run.cluster.delete(object, { preconditions: preconditionsOf(live), signal: run.signal });
    });
  });
  await allAnswered(deletions);
}

async function noteDiscarded(run: ApplyRun, hooks: readonly HookRun[]): Promise<void> {
  const succeeded = hooks
    .filter((hook) => run.outcomes.hookState(hookObject(run, hook), hook.event) === "succeeded")
    .map(hookId);
  if (succeeded.length === 0 || !isWriter(run, run.inventory.stored?.writer)) return;
  await run.inventory.update(({ writer, ...inventory }) => {
    const discardedHooks = [...new Set([...(writer?.discardedHooks ?? []), ...succeeded])];
    return { ...inventory, writer: writer && { ...writer, discardedHooks } };
  });
}
