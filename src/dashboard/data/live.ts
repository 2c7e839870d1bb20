import { useEffect, useState } from "preact/hooks";
import type { PoolStatus } from "../../model/deploy.ts";
import type { FreezeStatus } from "../../model/freeze.ts";
import type { ApprovalRequest, LaneSummary, LiveEvent } from "../../model/lane-summary.ts";
import { followTogether } from "./shared-stream.ts";

export interface Live {
  /** By `APP/TARGET`. Absent until the first event. */
  lanes?: ReadonlyMap<string, LaneSummary>;
  pools: PoolStatus[];
  /** Those in force or to come. */
  freezes: FreezeStatus[];
  /** What waits for this caller's answer. */
  approvals: ApprovalRequest[];
  /** By app: counts the news of its rollouts. */
  rollouts: ReadonlyMap<string, number>;
  /** Counts the fresh starts of the feed. What was read before one may be out of date. */
  starts: number;
  heardAt?: number;
  /** Why the feed is down, while it is. */
  outage?: string | undefined;
}

export const laneKey = ({ app, target }: { app: string; target: string }): string => `${app}/${target}`;

export function useLive(): Live {
  const [live, setLive] = useState<Live>({
    pools: [],
    freezes: [],
    approvals: [],
    rollouts: new Map(),
    starts: 0,
  });
  useEffect(
    () =>
      followTogether<LiveEvent>("/live", (news) =>
        setLive((old) =>
          "event" in news
            ? { ...after(old, news.event), heardAt: Date.now(), outage: undefined }
            : { ...old, ...news },
        ),
      ),
    [],
  );
  return live;
}

function after(live: Live, event: LiveEvent): Live {
  if (event.type === "pools") return { ...live, pools: event.pools };
  if (event.type === "freezes") return { ...live, freezes: event.freezes };
  if (event.type === "approvals") return { ...live, approvals: event.approvals };
  if (event.type === "rollouts") {
    const rollouts = new Map(live.rollouts);
    for (const app of event.apps) rollouts.set(app, (rollouts.get(app) ?? 0) + 1);
    return { ...live, rollouts };
  }
  const lanes = new Map(event.whole ? [] : live.lanes);
  for (const lane of event.lanes) lanes.set(laneKey(lane), lane);
  return { ...live, lanes, ...(event.whole && { freezes: [], approvals: [], starts: live.starts + 1 }) };
}

/** Changes whenever the rollouts of the app, or else of any, may have. */
export function rolloutNews({ rollouts, starts }: Live, app?: string): string {
  const counts = app === undefined ? [...rollouts.values()] : [rollouts.get(app) ?? 0];
  return `${starts} ${counts.reduce((sum, number) => sum + number, 0)}`;
}
