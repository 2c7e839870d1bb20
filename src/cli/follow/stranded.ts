import { setTimeout as sleep } from "node:timers/promises";
import type { Deploy } from "../../model/deploy.ts";
import type { Session } from "../session/session.ts";
import type { Follower } from "./follower.ts";

const lookEveryMs = 1000;
/** Enough for a server that is only being restarted. */
const looksBeforeGivingUp = 4;

/**
 * Cancels a deploy that is queued behind one which a stopped embedded server left. This command cannot run
 * that one, since it lacks the server's config, and may not drop it, since the server acknowledged it.
 */
export async function watchForStranded(session: Session, follower: Follower): Promise<void> {
  const { signal } = follower;
  const [pipeline, client] = await Promise.all([session.pipeline(), session.client()]);
  const looks = new Map<string, number>();
  while (await sleep(lookEveryMs, true, { signal }).catch(() => false)) {
    for (const deploy of queuedBehindOthers(follower)) {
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

/** In their lanes, or at a step that another rollout has entered. */
function queuedBehindOthers({ deploys, rollouts }: Follower): Deploy[] {
  const behind = [...rollouts.values()]
    .flatMap(({ steps }) => steps.filter(({ state, waitingFor }) => state === "pending" && waitingFor))
    .flatMap(({ targets }) => targets.map(({ deploy }) => deploy));
  return [...deploys.values()].filter(
    ({ id, state }) => state === "queued" || (state === "waiting" && behind.includes(id)),
  );
}
