import type { Config } from "../../config/config.ts";
import { MissingBlobError, PermanentError } from "../../model/errors.ts";
import { kinds, releases } from "../../model/kinds.ts";
import type { Backend } from "../../pipeline/backend.ts";
import type { LaneEvent, Outcome } from "../../pipeline/lanes/events.ts";
import { type DeployRecord, kindOf } from "../../pipeline/lanes/record.ts";
import { attemptsIn, isRollback } from "../../pipeline/lanes/releases.ts";
import { hasSourceAtForge } from "./foresee.ts";
import { baselineIn, type Entry, type Ledger, noted } from "./ledger.ts";
import { markOf, requestToForesee, sightingOf, sightingOfEnded } from "./sighting.ts";

export type DeployEvent = Extract<LaneEvent, { type: "deploy" }>;

export interface Revision extends Ledger {
  forgets: boolean;
  /** Held deploys whose commits are still to be looked up. */
  unforeseen: string[];
}

/** After this long, a deploy's last event is not waited for. It may have been dropped. */
const eventWaitMs = 60_000;

/**
 * Brings a ledger up to date with its lane's new events. They say only which deploys to look at, and in what order: how
 * each is comes from its record, so that an event that is read late or twice tells nothing old.
 */
export async function revise(
  backend: Backend,
  config: Config,
  ledger: Ledger,
  all: readonly DeployEvent[],
): Promise<Revision> {
  const { name: queues } = backend.queues;
  const { seen } = ledger;
  const events = all.filter(({ number }) => seen?.queues !== queues || number > seen.number);
  const outcomes = new Map(
    events.flatMap(({ deploy, outcome }): [string, Outcome][] => (outcome ? [[deploy, outcome]] : [])),
  );
  const open = new Set(
    ledger.entries.flatMap(({ deploy, verdict, gaveWay }) =>
      verdict.state === "pending" && !gaveWay ? deploy : [],
    ),
  );
  const ids = [...new Set([...open, ...events.map(({ deploy }) => deploy)])];
  const records = await Promise.all(ids.map((id) => backend.records.findWithoutObjects(id)));

  let { entries } = ledger;
  const unforeseen: string[] = [];
  for (const [at, id] of ids.entries()) {
    const record = records[at];
    const known = entries.findLast(({ deploy }) => deploy === id);
    if (known && !open.has(id)) continue;
    if (!record) {
      if (known) entries = noted(entries, sightingOfEnded(id, outcomes.get(id), Date.now()));
      continue;
    }
    // An embedded command tells only of its own deploys, and of the end of those that an earlier command left pending.
    const isOwn = record.queues === queues;
    if (!releases(kindOf(record)) || (!isOwn && !(known && record.finishedAt))) continue;
    // Its successor's events come before its last, and must be noted first.
    const isOver =
      record.finishedAt !== undefined &&
      (outcomes.has(id) || !isOwn || Date.now() - record.finishedAt > eventWaitMs);
    const sighting = sightingOf(record, isOver, config);
    const request = requestToForesee(record);
    if (request && request !== known?.foreseen && (await isWorthForeseeing(backend, record, config)))
      unforeseen.push(id);
    // Lanes without a forge get no ledger.
    if (entries.length > 0 || sighting.commits?.length || unforeseen.includes(id))
      entries = noted(await withBaseline(backend, entries, record), sighting);
  }

  const last = [...outcomes.values()].findLast(({ state }) => state === "succeeded");
  return {
    ...{ entries, unforeseen, forgets: last !== undefined && kinds[last.kind].purpose === "removal" },
    seen: events.length > 0 ? { queues, number: Math.max(...events.map(({ number }) => number)) } : seen,
  };
}

function isWorthForeseeing(backend: Backend, record: DeployRecord, config: Config): Promise<boolean> {
  return hasSourceAtForge(backend, record, config).catch((error: unknown) => {
    if (error instanceof MissingBlobError || error instanceof PermanentError) return false;
    throw error;
  });
}

/** A ledger that is new, or has expired, takes what the lane had before `record` from its history. */
export async function withBaseline(
  { lanes }: Backend,
  entries: Entry[],
  record: DeployRecord,
): Promise<Entry[]> {
  if (baselineIn(entries)) return entries;
  const earlier = attemptsIn(await lanes.read(record.lane)).filter(
    (deploy) => deploy.createdAt < record.createdAt && deploy.finishedAt && !isRollback(deploy),
  );
  const last = earlier.find((deploy) => markOf(deploy) || !releases(kindOf(deploy)));
  if (!last || !releases(kindOf(last))) return entries;
  const verdict = { state: last.state === "succeeded" ? "success" : "failure", description: "" } as const;
  return [
    { deploy: last.id, commits: [], shownOn: [], mark: markOf(last), verdict, endedAt: last.finishedAt },
    ...entries,
  ];
}
