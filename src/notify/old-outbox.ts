import type { Backend } from "../pipeline/backend.ts";
import { fieldsOfEntry, maxEventAgeMs, type Outcome, outcomeOf } from "../pipeline/lanes/events.ts";
import { DeployHead } from "../pipeline/lanes/record.ts";

const Entry = DeployHead.pick({
  id: true,
  terms: true,
  state: true,
  createdAt: true,
  finishedAt: true,
  revision: true,
  error: true,
  supersededBy: true,
});

/**
 * The first release of format 1 has no event stream, and leaves the outcomes that are news in an outbox. Each
 * stays there until `take` has resolved for it.
 */
export async function drainOldOutbox(
  { store, queues }: Backend,
  take: (outcomes: Outcome[]) => Promise<void>,
): Promise<void> {
  const { redis } = store.keyspace;
  const key = `${queues.prefix()}:outbox`;
  for (;;) {
    const entries = await redis.xrange(key, "-", "+", "COUNT", 200);
    if (entries.length === 0) return;
    const recent = entries.filter(([id]) => Date.now() - Number.parseInt(id, 10) < maxEventAgeMs);
    await take(recent.map(([, fields]) => outcomeOf(Entry.parse(fieldsOfEntry(fields)))));
    await redis.xdel(key, ...entries.map(([id]) => id));
  }
}
