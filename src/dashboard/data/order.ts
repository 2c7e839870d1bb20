import { severity } from "../../model/health.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { healthOf, urgency } from "./conditions.ts";

export const { compare } = new Intl.Collator("en", { numeric: true });

export function distinctNames(names: readonly (string | undefined)[]): string[] {
  return [...new Set(names.flatMap((name) => name || []))].sort(compare);
}

/** The orders of the list of apps. A lower rank comes first. */
export const orders = {
  "": { name: "Trouble first", rank: urgency },
  health: { name: "By health", rank: (lane) => -severity[healthOf(lane).state] },
  name: { name: "By name", rank: () => 0 },
} satisfies Record<string, { name: string; rank(lane: LaneSummary, now: number): number }>;

/** An app's targets stay together, at the rank of its worst. */
export function inOrder(lanes: LaneSummary[], order: string, now: number): LaneSummary[] {
  const { rank } = Object.entries(orders).find(([key]) => key === order)?.[1] ?? orders[""];
  const worst = new Map<string, number>();
  for (const lane of lanes) worst.set(lane.app, Math.min(rank(lane, now), worst.get(lane.app) ?? Infinity));
  const ofApp = ({ app }: LaneSummary): number => worst.get(app) ?? 0;
  const within = (lane: LaneSummary): number => (order === "health" ? rank(lane, now) : 0);
  return lanes.sort(
    (a, b) => ofApp(a) - ofApp(b) || compare(a.app, b.app) || within(a) - within(b) || byStep(a, b),
  );
}

/** For the lanes of one app. Those in no step come last. */
export function byStep(a: LaneSummary, b: LaneSummary): number {
  const place = ({ step = Number.MAX_SAFE_INTEGER }: LaneSummary): number => step;
  return place(a) - place(b) || compare(a.target, b.target);
}
