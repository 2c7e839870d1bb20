import type { Outlook } from "../../api/wire.ts";
import type { Config } from "../../config/config.ts";
import type { Trigger } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { describeFreeze, freezeOn } from "../../model/freeze.ts";
import { defaultKind } from "../../model/kinds.ts";
import type { Backend } from "../backend.ts";
import { safeguardsFor } from "../gates/safeguards.ts";
import { type DeployRecord, kindOf } from "../lanes/record.ts";
import { checkIsResumable, membersToRedo } from "../requests/retry-rollout.ts";
import { findUnproven } from "../rollouts/proof.ts";
import type { RolloutRecord } from "../rollouts/record.ts";

// What a request would meet, for those who would rather know before they make it.

/** For a deploy of what `diff` has shown, to its target alone. */
export async function outlookOf(
  backend: Backend,
  diff: DeployRecord,
  { trigger, config }: { trigger: Trigger; config: Config },
): Promise<Outlook> {
  const { id, terms, state } = diff;
  if (kindOf(diff).writes || kindOf(diff).purpose !== "source" || state !== "succeeded")
    throw new UsageError(`${id} is not a diff that has succeeded.`);
  const [specs = [], lane] = await Promise.all([
    backend.catalogue.specs(terms.app),
    backend.lanes.read(diff.lane),
  ]);
  const safeguards = safeguardsFor(
    { ...terms, kind: defaultKind, trigger },
    { specs, rolledOut: new Set(), config },
  );
  return {
    unproven: await findUnproven(backend, { ...diff, safeguards }, lane),
    approvalRules: safeguards?.approvals ?? [],
    lacksApprovers: safeguards?.lacksApprovers,
  };
}

/** Why a rollout that has stopped cannot go on now, if it cannot. */
export async function obstacleToRetry(backend: Backend, rollout: RolloutRecord): Promise<string | undefined> {
  const { app } = rollout;
  try {
    await checkIsResumable(backend, rollout, (await backend.rollouts.storage.read(app)).rollouts);
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
  const [freezes, now] = await Promise.all([backend.freezes.list(), backend.records.now()]);
  for (const { target, deploy } of membersToRedo(rollout)) {
    const freeze = freezeOn(freezes, { app, target }, now);
    if (freeze) return `${target} is under ${describeFreeze(freeze)}.`;
    if (!(await backend.records.laneOf(deploy))) return `Its deploy to ${target} has left the history.`;
  }
  return undefined;
}
