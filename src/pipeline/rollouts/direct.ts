import type { Config } from "../../config/config.ts";
import { MissingBlobError, UsageError } from "../../model/errors.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { rolledOutBefore, safeguardsFor } from "../gates/safeguards.ts";
import type { LaneChange } from "../lanes/change.ts";
import { laneName } from "../lanes/lane.ts";
import type { DeployHead, Fields } from "../lanes/record.ts";
import { lastWriter } from "../lanes/releases.ts";
import type { Transaction } from "../lanes/transactions.ts";
import { dismissMember, giveCue, needsCue } from "../lanes/transitions/cues.ts";
import { type Entry, enter, enterAfterFailure } from "../lanes/transitions/enter.ts";
import { rollbackEntry } from "../requests/restoring.ts";
import { cueFor } from "./cues.ts";
import type { RolloutParts } from "./look-around.ts";
import { type Member, membersOf, type RolloutRecord, type Step } from "./record.ts";
import type { Sight } from "./sight.ts";

export type DirectorParts = RolloutParts & { catalogue: Catalogue; config(): Config };

interface Order {
  id: string;
  withHistory?: boolean;
  carryOut(change: LaneChange): void;
}

/**
 * Brings the lanes in line with what the rollouts' records say. All of it may be repeated, by any process. Gives the
 * rollbacks that cannot be made.
 */
export async function direct(
  parts: DirectorParts,
  rollouts: readonly RolloutRecord[],
  sight: Sight,
): Promise<Sight["obstacles"]> {
  const obstacles = new Map<string, string>();
  const byLane = new Map<string, Order[]>();
  for (const rollout of rollouts) {
    const { app, steps } = rollout;
    const successor = rollouts.find(({ id }) => id === rollout.supersededBy);
    const orders = steps.flatMap((step) =>
      step.members.map(async (member) => ({
        lane: laneName({ app, target: member.target }),
        order: await (rollout.state === "running"
          ? orderToRun(parts, { rollout, step, member }, sight)
          : orderToEnd(parts, { rollout, successor, member }, sight).catch((error: unknown) => {
              if (!(error instanceof MissingBlobError || error instanceof UsageError)) throw error;
              obstacles.set(member.restore?.deploy ?? "", error.message);
              return undefined;
            })),
      })),
    );
    for (const { lane, order } of await Promise.all(orders))
      if (order) byLane.set(lane, [...(byLane.get(lane) ?? []), order]);
  }
  await parts.lanes.change(
    [...byLane].map(
      ([lane, orders]): Transaction => ({
        lane,
        ids: orders.map(({ id }) => id),
        withHistory: orders.some(({ withHistory }) => withHistory),
        decide(change): void {
          for (const { carryOut } of orders) carryOut(change);
        },
      }),
    ),
  );
  return obstacles;
}

async function orderToRun(
  parts: DirectorParts,
  { rollout, step, member }: { rollout: RolloutRecord; step: Step; member: Member },
  { heads }: Sight,
): Promise<Order | undefined> {
  const probe = member.soak?.probe;
  if (probe !== undefined && !heads.has(probe)) {
    const entry = await probeEntry(parts, rollout, member, probe);
    return entry && { id: probe, carryOut: (change) => void enter(change, entry, rollout, true) };
  }
  const [head, cue] = [heads.get(member.deploy), cueFor(rollout, step, member)];
  if (!head || !rollout.isWhole || !needsCue(head, cue)) return undefined;
  const pins = head.cue?.release ? {} : await pinsFor(parts, rollout, head);
  return {
    id: head.id,
    carryOut(change): void {
      giveCue(change, head.id, cue, pins);
      if (pins.spec) change.commands.pin(["deploy-blobs", head.id], [pins.spec]);
    },
  };
}

async function orderToEnd(
  parts: DirectorParts,
  {
    rollout,
    successor,
    member,
  }: { rollout: RolloutRecord; successor: RolloutRecord | undefined; member: Member },
  { heads, lanes }: Sight,
): Promise<Order | undefined> {
  const { deploy: id, restore, target, content } = member;
  if (restore?.deploy && restore.to && !restore.state && !heads.has(restore.deploy)) {
    const writer = lanes.get(target)?.given?.deploy ?? id;
    const [failed, release] = await Promise.all([parts.records.get(writer), parts.records.get(restore.to)]);
    const entry = await rollbackEntry(parts.store.blobs, { id: restore.deploy, failed, release });
    const carryOut = (change: LaneChange): void => {
      const last = lastWriter(change.lane);
      if (last && last.content === content && !change.lane.deploys.has(entry.id))
        enterAfterFailure(change, entry, last);
    };
    return { id: entry.id, withHistory: true, carryOut };
  }
  const head = heads.get(id);
  if (!head || head.finishedAt || (head.admittedAt !== undefined && !rollout.stopsWriters)) return undefined;
  const by = successor && membersOf(successor).find((one) => one.target === target)?.deploy;
  const verb =
    { halted: "has halted", superseded: "was superseded" }[String(rollout.state)] ?? "was cancelled";
  const reason = `Rollout ${rollout.id} ${verb}. ${rollout.reason}`;
  const ending = by
    ? ({ state: "superseded", by, reason } as const)
    : ({ state: "cancelled", reason } as const);
  return {
    id,
    withHistory: true,
    carryOut(change): void {
      if (!rollout.minor && rollout.state !== "superseded") change.updateLane({ spared: id });
      dismissMember(change, id, ending, !!rollout.stopsWriters);
    },
  };
}

/** A discovered app's definition goes with its files, and may have changed between the request and the first fetch. */
async function pinsFor(
  parts: DirectorParts,
  { release, app }: RolloutRecord,
  head: DeployHead,
): Promise<Fields> {
  const { store, catalogue, config } = parts;
  if (!release || head.sources === "deployed") return {};
  const { revision, revisions, subject } = release;
  const followsCatalogue = head.sources === "newest" && config().discover.size > 0;
  const specs = (followsCatalogue && (await catalogue.specs(app))) || [];
  const spec = specs.find(
    ({ target, cluster }) => target === head.terms.target && cluster === head.terms.cluster,
  );
  if (!spec?.provider) return { revision, revisions, subject };
  const safeguards = safeguardsFor(head.terms, {
    specs,
    rolledOut: rolledOutBefore(head, specs),
    config: config(),
  });
  return { revision, revisions, subject, safeguards, spec: await store.blobs.putJson(spec) };
}

/** It reads the lane's applied deploy, since the history may have dropped a member that changed nothing. */
async function probeEntry(
  { records }: DirectorParts,
  { id: rollout, app }: RolloutRecord,
  { target }: Member,
  id: string,
): Promise<Entry | undefined> {
  const { applied = "" } = await records.lane(laneName({ app, target }));
  const record = await records.findWithoutObjects(applied);
  if (!record) return undefined;
  const { spec, resolve, namespaces, terms } = record;
  const trigger = { kind: "poll", by: rollout } as const;
  return {
    id,
    terms: {
      kind: "observe",
      app,
      target,
      cluster: terms.cluster,
      trigger,
      options: {},
      basedOn: applied,
      rollout,
    },
    fields: { spec, resolve, namespaces },
    blobs: await records.keptBlobs(applied),
  };
}
