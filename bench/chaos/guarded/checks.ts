import { isFinal } from "../../../src/model/deploy.ts";
import { isOver } from "../../../src/model/rollout.ts";
import type { Write } from "../audit.ts";
import type { Loss } from "../redis.ts";
import type { Site } from "../site.ts";
import { persistently } from "../traffic.ts";
import {
  type Closure,
  firstTarget,
  type GuardedApp,
  laterTargets,
  rolledOutTargets,
  sealedTarget,
  soakMs,
} from "./app.ts";

type ContentWrite = Write & { generation: number };

export interface Trespasses {
  /** To the second step, of a bad commit or of one that had not been at the first for its soak. */
  outOfTurn: Write[];
  unapproved: Write[];
  whileFrozen: Write[];
  /** Older content in place of newer. */
  overwrites: Write[];
}

/** Redis may lose an approval or a step's pass, and Towline must then ask again. So no loss excuses those. */
export function findTrespasses(
  writes: readonly Write[],
  app: GuardedApp,
  losses: readonly Loss[],
): Trespasses {
  const at = (target: string): ContentWrite[] => writesTo(target, app, writes);
  const [first, later] = [at(firstTarget), laterTargets.flatMap(at)];
  const hasSoaked = (write: ContentWrite): boolean =>
    !app.releases[write.generation - 1]?.isBad &&
    first.some((earlier) => earlier.generation === write.generation && earlier.at + soakMs <= write.at);
  const breaks = (closure: Closure, write: ContentWrite): boolean =>
    write.generation > closure.generation &&
    write.at < closure.liftedAt &&
    !losses.some(
      ({ since, until }) => closure.acceptedAt >= since && closure.sentAt <= until && until <= write.at,
    );
  return {
    outOfTurn: later.filter((write) => !hasSoaked(write)),
    unapproved: later.filter(
      (write) => write.at < (app.releases[write.generation - 1]?.approvedAt ?? Infinity),
    ),
    whileFrozen: [
      ...at(sealedTarget),
      ...app.closures.flatMap((closure) => at(closure.target).filter((write) => breaks(closure, write))),
    ],
    overwrites: rolledOutTargets
      .map(at)
      .flatMap((own) =>
        own.filter(({ generation }, index) => generation < (own[index - 1]?.generation ?? 0)),
      ),
  };
}

/** Only what the config freezes may still wait. */
export async function unfinishedRollouts(
  { guarded, first, second }: Site,
  writes: readonly Write[],
): Promise<string[]> {
  const query = { app: guarded.name };
  const open = [first, second].map(async ({ client }) => {
    const [rollouts, deploys] = await persistently(() =>
      Promise.all([client.rollouts(query), client.list(query)]),
    );
    return [
      ...rollouts.filter((rollout) => !isOver(rollout)),
      ...deploys.filter(({ state, target }) => !isFinal(state) && target !== sealedTarget),
    ].map(({ id }) => `${id} has not ended`);
  });
  const newest = guarded.releases.length;
  const behind = rolledOutTargets.filter(
    (target) => writesTo(target, guarded, writes).at(-1)?.generation !== newest,
  );
  return [
    ...(await Promise.all(open)).flat(),
    ...behind.map((target) => `${target} lacks generation ${newest}`),
  ];
}

function writesTo(target: string, app: GuardedApp, writes: readonly Write[]): ContentWrite[] {
  const own = app.namespaceOf(target);
  return writes.flatMap(({ generation, ...write }) =>
    write.namespace === own && generation ? [{ ...write, generation }] : [],
  );
}
