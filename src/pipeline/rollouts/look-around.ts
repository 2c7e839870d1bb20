import type { Health } from "../../model/health.ts";
import type { Store } from "../../store/store.ts";
import { Commands } from "../lanes/commands.ts";
import { laneName } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";
import { type Queues, sharedQueues } from "../lanes/queues.ts";
import type { DeployHead } from "../lanes/record.ts";
import type { Records } from "../lanes/records.ts";
import type { Signals } from "../lanes/signals.ts";
import type { Watches } from "../lanes/watches.ts";
import { membersOf, type Release, type RolloutRecord } from "./record.ts";
import type { Sight } from "./sight.ts";

export interface RolloutParts {
  store: Store;
  lanes: Lanes;
  records: Records;
  watches: Watches;
  signals: Signals;
  queues: Queues;
}

/** Reads all that a decision on these rollouts, of one app, rests on. */
export async function lookAround(
  parts: RolloutParts,
  rollouts: readonly RolloutRecord[],
  now: number,
): Promise<Omit<Sight, "obstacles">> {
  const { lanes, watches, signals } = parts;
  const wanted = new Map<string, { lane: string; ids: string[] }>();
  for (const { app, target, deploy, soak, restore } of rollouts.flatMap((one) =>
    membersOf(one).map((member) => ({ ...member, app: one.app })),
  )) {
    const ids = [deploy, soak?.probe, restore?.deploy].filter((id) => id !== undefined);
    wanted.set(target, {
      lane: laneName({ app, target }),
      ids: [...(wanted.get(target)?.ids ?? []), ...ids],
    });
  }
  const others = [...new Set(rollouts.map(({ queues }) => queues))].filter(
    (name) => name !== sharedQueues && name !== parts.queues.name,
  );
  const [read, verdicts, areGone] = await Promise.all([
    lanes.readWith(
      [...wanted.values()],
      rollouts.some(({ restoring }) => restoring),
    ),
    watches.verdicts([...wanted.values()].map(({ lane }) => lane)),
    Promise.all(others.map((name) => signals.isGone(name))),
  ]);
  const byTarget = <T>(values: T[]): Map<string, T> =>
    new Map([...wanted.keys()].flatMap((target, at) => (values[at] ? [[target, values[at]]] : [])));
  const heads = new Map(read.flatMap(({ deploys }) => [...deploys]));
  const [probes, releases] = await Promise.all([
    Promise.all(rollouts.flatMap(membersOf).map(({ soak }) => probed(parts, heads.get(soak?.probe ?? "")))),
    Promise.all(rollouts.map((rollout) => resolved(parts, rollout, heads))),
  ]);
  return {
    now: Math.max(now, ...read.map((lane) => lane.now)),
    lanes: byTarget(read),
    heads,
    verdicts: byTarget(verdicts),
    probes: new Map(probes.flat()),
    releases: new Map(releases.flat()),
    goneQueues: new Set(others.filter((_, at) => areGone[at])),
  };
}

async function probed({ records }: RolloutParts, probe: DeployHead | undefined): Promise<[string, Health][]> {
  if (!probe?.finishedAt) return [];
  const health = (await records.findWithoutObjects(probe.id))?.observation?.health;
  return [[probe.id, health ?? { state: "unknown", message: probe.error?.message }]];
}

async function resolved(
  { records, store, lanes }: RolloutParts,
  rollout: RolloutRecord,
  heads: Sight["heads"],
): Promise<[string, Release][]> {
  const lead = membersOf(rollout).find(({ deploy }) => heads.get(deploy)?.content);
  const record = !rollout.release && lead && (await records.findWithoutObjects(lead.deploy));
  if (!record || record.revision === undefined) return [];
  const { revision, revisions, subject, resolvedAt = record.createdAt } = record;
  const images = await store.blobs.putJson(record.images);
  // A rollout that halts in this very turn gives no cue that would keep it, and a retry needs it.
  const commands = new Commands(store);
  commands.pin(["deploy-blobs", record.id], [images]);
  await lanes.run(commands);
  const imageNames = [...new Set(record.images.map(({ resultImage }) => resultImage))].sort();
  return [[rollout.id, { revision, revisions, subject, resolvedAt, images, imageNames }]];
}
