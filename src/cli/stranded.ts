import { setTimeout as sleep } from "node:timers/promises";
import type { Deploy } from "../model/deploy.ts";
import type { Session } from "./session.ts";

const lookEveryMs = 1000;

/** Says so when a deploy is queued behind one that a stopped embedded server left, which this command cannot run. */
export async function watchForStranded(
  session: Session,
  latest: ReadonlyMap<string, Deploy>,
  signal: AbortSignal,
): Promise<void> {
  const pipeline = await session.pipeline();
  const told = new Set<string>();
  while (await sleep(lookEveryMs, true, { signal }).catch(() => false)) {
    for (const deploy of [...latest.values()].filter(({ state }) => state === "queued")) {
      const holder = await pipeline.strandedHolder(deploy).catch(() => undefined);
      if (holder === undefined || told.has(holder) || signal.aborted) continue;
      told.add(holder);
      session.terminal.warn(
        `${deploy.app}/${deploy.target} is held by deploy ${holder} of a server that has no workers running. ` +
          `Start "towline serve" to finish it, or run: towline cancel ${holder}`,
      );
    }
  }
}
