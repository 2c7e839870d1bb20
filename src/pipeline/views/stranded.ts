import type { Backend } from "../backend.ts";
import { sharedQueues } from "../lanes/queues.ts";

/** The deploy that holds a lane, if it was left on the shared queues and no worker serves its stage there. */
export async function strandedHolder(
  { records, signals, store }: Backend,
  lane: string,
): Promise<string | undefined> {
  const { active } = await records.lane(lane);
  if (active === undefined) return undefined;
  const [queues, stage] = await store.keyspace.redis.hmget(
    store.keyspace.key("deploy", active),
    "queues",
    "stage",
  );
  const isStranded =
    queues === sharedQueues && stage && (await signals.attendance(`${queues}:${stage}`)) === 0;
  return isStranded ? active : undefined;
}
