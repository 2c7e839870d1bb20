import { z } from "zod";
import { Deploy } from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import type { Backend } from "../backend.ts";
import { maxOutcomeAgeMs } from "./outcome-functions.ts";
import { DeployRecord, recordFormat } from "./record.ts";

/** How a deploy ended. */
export const Outcome = Deploy.pick({
  id: true,
  kind: true,
  app: true,
  target: true,
  cluster: true,
  state: true,
  trigger: true,
  ref: true,
  basedOn: true,
  revision: true,
  createdAt: true,
  error: true,
  supersededBy: true,
}).extend({ finishedAt: z.string() });
export type Outcome = z.infer<typeof Outcome>;

const Entry = DeployRecord.pick({
  id: true,
  terms: true,
  state: true,
  createdAt: true,
  revision: true,
  error: true,
  supersededBy: true,
}).extend({ finishedAt: z.coerce.number() });

const batchSize = 200;

/** The outcomes that no one has taken yet. The script that ends a deploy writes them, so none is missed. */
export class Outbox {
  constructor(private readonly backend: Pick<Backend, "store" | "queues">) {}

  /** Each outcome stays until `take` has resolved for it. Two processes may be given the same one. */
  async drain(take: (outcomes: Outcome[]) => Promise<void>): Promise<void> {
    const { redis } = this.backend.store.keyspace;
    const key = `${this.backend.queues.prefix()}:outbox`;
    for (;;) {
      const entries = await redis.xrange(key, "-", "+", "COUNT", batchSize);
      if (entries.length === 0) return;
      const news = entries.filter(([id]) => Date.now() - Number.parseInt(id, 10) < maxOutcomeAgeMs);
      await take(news.map(([, fields]) => decode(fields)));
      await redis.xdel(key, ...entries.map(([id]) => id));
    }
  }
}

function decode(namesAndValues: string[]): Outcome {
  const fields = Object.fromEntries(
    namesAndValues.flatMap((name, at) => (at % 2 === 0 ? [[name, namesAndValues[at + 1]]] : [])),
  );
  if (Number(fields.format) > recordFormat) {
    throw new PermanentError("Redis holds an outcome from a newer Towline. Upgrade this process.");
  }
  const { terms, createdAt, finishedAt, ...rest } = Entry.parse(fields);
  return Outcome.parse({
    ...terms,
    ...rest,
    createdAt: new Date(createdAt).toISOString(),
    finishedAt: new Date(finishedAt).toISOString(),
  });
}
