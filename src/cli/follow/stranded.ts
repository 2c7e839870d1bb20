import { setTimeout as sleep } from "node:timers/promises";
import type { Deploy } from "../../model/deploy.ts";
import type { Session } from "../session/session.ts";

const lookEveryMs = 1000;
/** Enough for a server that is only being restarted. */
const looksBeforeGivingUp = 4;

/**
 * Cancels a deploy that is queued behind one which a stopped embedded server left. This command cannot run
 * that one, since it lacks the server's config, and may not drop it, since the server acknowledged it.
 */
export async function watchForStranded(
  session: Session,
  latest: ReadonlyMap<string, Deploy>,
  signal: AbortSignal,
): Promise<void> {
  const [pipeline, client] = await Promise.all([session.pipeline(), session.client()]);
  const looks = new Map<string, number>();
  while (await sleep(lookEveryMs, true, { signal }).catch(() => false)) {
    for (const deploy of [...latest.values()].filter(({ state }) => state === "queued")) {
      const holder = await pipeline.strandedHolder(deploy).catch(() => undefined);
      const seen = holder === undefined ? 0 : (looks.get(deploy.id) ?? 0) + 1;
      looks.set(deploy.id, seen);
      if (seen < looksBeforeGivingUp || signal.aborted) continue;
      session.terminal.error(
        `${deploy.app}/${deploy.target} is held by deploy ${holder} of a server that has no workers running. ` +
          `Start "towline serve" to finish it, or run: towline cancel ${holder}`,
      );
      // It may just have ended.
      await client.cancel(deploy.id).catch(() => {});
    }
  }
}
