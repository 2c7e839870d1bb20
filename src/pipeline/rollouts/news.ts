import { type Outcome, outcomeOf } from "../lanes/events.ts";
import { laneName } from "../lanes/lane.ts";
import { summaryOf } from "../views/rollouts.ts";
import { isSoaking, type Ledger, type Member, membersOf, type RolloutRecord } from "./record.ts";
import type { Sight } from "./sight.ts";

/** Minor rollouts are kept only so that the ids on their deploys lead somewhere for a while. */
const minorsKept = 5;

/** What an event is appended for when it changes. */
export function phaseOf({ state, at, steps, restoring, release }: RolloutRecord): string {
  const step = steps[at];
  return [
    state,
    at,
    restoring,
    release?.revision,
    step?.enteredAt,
    step && isSoaking(step),
    step?.soakUntil,
  ].join();
}

/** Names and values in turn. `sight` is given for the one event that tells of its end, if that was no success. */
export function encodeRolloutEvent(rollout: RolloutRecord, sight?: Sight): string[] {
  const { app, steps, at, culprit, queues } = rollout;
  const members = membersOf(rollout);
  const member = members.find(({ target }) => target === culprit) ?? (steps[at] ?? steps[0])?.members[0];
  const fields = [
    ...["type", "rollout", "lane", laneName({ app, target: member?.target ?? "" }), "queues", queues],
    ...["rollout", JSON.stringify(summaryOf(rollout))],
  ];
  if (!sight || !member) return fields;
  return [
    ...fields,
    ...["member", JSON.stringify(outcomeOfMember(rollout, member, sight))],
    ...["targets", JSON.stringify(members.map(({ target }) => target))],
  ];
}

/** A soak can outlast the deploy's record, and the rollout's own then has to do. */
function outcomeOfMember(
  rollout: RolloutRecord,
  { deploy: id, target, ended }: Member,
  sight: Sight,
): Outcome {
  const { app, trigger, openedAt, release } = rollout;
  const cluster = sight.lanes.get(target)?.cluster ?? "";
  const head = sight.heads.get(id) ?? {
    ...{ id, state: ended?.state ?? "cancelled", createdAt: openedAt, revision: release?.revision },
    terms: { kind: "deploy", app, target, cluster, trigger, options: {}, rollout: rollout.id },
  };
  return outcomeOf({ ...head, finishedAt: ended?.at ?? rollout.finishedAt });
}

/** Moves the rollouts that have nothing left to do into the past, and gives the ids that this pushes out. */
export function closeSettled(ledger: Ledger, rollouts: readonly RolloutRecord[]): string[] {
  const settled = rollouts.filter(
    (rollout) =>
      rollout.state !== "running" && !rollout.restoring && membersOf(rollout).every(({ ended }) => ended),
  );
  ledger.open = rollouts.filter((one) => !settled.includes(one)).map(({ id }) => id);
  if (settled.length === 0) return [];
  const past = [...ledger.past, ...settled.map(({ id, minor }) => ({ id, minor }))];
  const kept = new Set([
    ...past.filter(({ minor }) => !minor).slice(-(settled[0]?.keep ?? 1)),
    ...past.filter(({ minor }) => minor).slice(-minorsKept),
  ]);
  ledger.past = past.filter((one) => kept.has(one));
  return past.filter((one) => !kept.has(one)).map(({ id }) => id);
}
