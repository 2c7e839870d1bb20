import type { Config } from "../../config/config.ts";
import type { Trigger } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { entryOnRollout } from "../audit/many-lane-entries.ts";
import type { Backend } from "../backend.ts";
import { rolledOutBefore, safeguardsFor } from "../gates/safeguards.ts";
import { laneName } from "../lanes/lane.ts";
import type { Entry } from "../lanes/transitions/enter.ts";
import { asMembersOf, memberFor, open } from "../rollouts/opening.ts";
import { type Member, membersOf, type RolloutRecord } from "../rollouts/record.ts";
import { repeatOf } from "./retry.ts";

/**
 * Has a rollout that stopped go on under its id: with a new deploy for each target that lacks its release, and a new soak
 * from the first step that has one of those, or else from where it stopped. Gives those deploys' ids.
 */
export async function retryRollout(
  backend: Backend,
  id: string,
  trigger: Trigger,
  config: Config,
): Promise<string[]> {
  const { rollouts, records, lanes } = backend;
  const { app } = await rollouts.get(id);
  await rollouts.advance(app);
  for (;;) {
    const [stored, now] = await Promise.all([rollouts.storage.read(app), records.now()]);
    // Read second, so that the write fails if another retry has come since.
    const rollout = await rollouts.get(id);
    await checkIsResumable(backend, rollout, stored.rollouts);
    const entries = await Promise.all(
      membersToRedo(rollout).map((member) => entryFor(backend, rollout, member, { trigger, config })),
    );
    const revived = revive(rollout, entries, { trigger, queues: backend.queues.name, openedAt: now });
    open(stored, revived);
    const audit = [entryOnRollout(revived, { action: "retry", outcome: "accepted" })];
    if (!(await rollouts.storage.write(stored, { audit }))) continue;
    const ids = await lanes.submit(asMembersOf(revived, entries), config.history.keep);
    await rollouts.advance(app);
    return ids;
  }
}

export function membersToRedo(rollout: RolloutRecord): Member[] {
  return membersOf(rollout).filter(({ ended, restore }) => ended?.state !== "succeeded" || restore?.deploy);
}

export async function checkIsResumable(
  { lanes }: Backend,
  rollout: RolloutRecord,
  others: readonly RolloutRecord[],
): Promise<void> {
  const { id, app, state, restoring } = rollout;
  const members = membersOf(rollout);
  const again = `Run "towline deploy ${app}".`;
  if (state !== "halted" && state !== "cancelled")
    throw new UsageError(`Rollout ${id} is ${state}. Only one that has halted or was cancelled can go on.`);
  if (restoring || members.some(({ ended }) => !ended))
    throw new UsageError(`Some deploys of rollout ${id} are still at work. Wait for them, or cancel them.`);
  const newer = others.find((one) => one.state === "running" && one.createdAt >= rollout.createdAt);
  if (newer) throw new UsageError(`Rollout ${newer.id} has come after ${id}, and is still running.`);
  const read = await lanes.readAll(
    members.map(({ target }) => laneName({ app, target })),
    { withHistory: true },
  );
  for (const [at, { target, content, restore }] of members.entries()) {
    const { given, deploys } = read[at] ?? {};
    const writer = deploys?.get(given?.deploy ?? "");
    const isOwn =
      given?.content === content ||
      writer?.id === restore?.deploy ||
      writer?.terms.trigger.kind === "failure";
    const isLater = writer && writer.createdAt > rollout.createdAt && writer.content !== writer.replaced;
    if (isLater && !isOwn)
      throw new UsageError(`Deploy ${writer.id} has changed ${target} since rollout ${id} began. ${again}`);
  }
}

async function entryFor(
  backend: Backend,
  { app, id }: RolloutRecord,
  { deploy, target }: Member,
  { trigger, config }: { trigger: Trigger; config: Config },
): Promise<Entry> {
  const record = await backend.records.find(deploy);
  if (!record)
    throw new UsageError(
      `The deploy of rollout ${id} to ${target} has left the history. Run "towline deploy ${app}".`,
    );
  const entry = await repeatOf(backend, record, trigger);
  const specs = await backend.catalogue.specs(app);
  entry.fields.safeguards = specs
    ? safeguardsFor(entry.terms, { specs, rolledOut: rolledOutBefore(record, specs), config })
    : record.safeguards;
  return entry;
}

function revive(
  rollout: RolloutRecord,
  entries: readonly Entry[],
  request: Pick<RolloutRecord, "trigger" | "queues" | "openedAt">,
): RolloutRecord {
  const fresh = new Map(entries.map((entry) => [entry.terms.target, memberFor(entry)]));
  const first = rollout.steps.findIndex(({ members }) => members.some(({ target }) => fresh.has(target)));
  const at = first < 0 ? rollout.at : Math.min(first, rollout.at);
  const renewed = (member: Member): Member => {
    const again = fresh.get(member.target);
    const inherited = (member.changed || member.inherited) && !member.restore?.deploy;
    return again ? { ...again, inherited } : { ...member, soak: undefined, restore: undefined };
  };
  const steps = rollout.steps.map((step, index) =>
    index < at
      ? step
      : { ...step, members: step.members.map(renewed), enteredAt: undefined, soakUntil: undefined },
  );
  const { id, app, keep, createdAt, onFailure, timeoutMs, release } = rollout;
  return { id, app, keep, createdAt, onFailure, timeoutMs, release, steps, at, state: "running", ...request };
}
