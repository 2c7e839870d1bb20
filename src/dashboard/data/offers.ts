import { useMemo } from "preact/hooks";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api, type Offers } from "./api.ts";
import { useLoad } from "./load.ts";
import { useClearance } from "./standpoint.ts";

const none: Offers = { restore: [], promote: [] };

/** What the server would accept for a lane. `also` changes when that may have, though the lane has not. */
export function useOffers(lane: LaneSummary | undefined, mayDeploy: boolean, also?: string): Offers {
  const key = lane && mayDeploy ? `${lane.app}/${lane.target}` : "";
  const isFrozen = useClearance(lane ? [lane] : []).freezes.length > 0;
  const news = useMemo(() => ({}), [lane, also, isFrozen]);
  return useLoad(key, async () => (lane && key ? api.offers(lane) : none), news).data ?? none;
}
