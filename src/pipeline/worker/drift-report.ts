import type { DriftReport, ObjectOutcome } from "../../model/deploy.ts";

const maxNamed = 100;

/** What a lane keeps of a drift check, whose outcomes say what a correction would do. */
export function reportDrift(
  outcomes: readonly ObjectOutcome[],
  error: string | undefined,
  at: number,
): DriftReport {
  const checkedAt = new Date(at).toISOString();
  if (error !== undefined) return { checkedAt, state: "failed", count: 0, objects: [], error };
  const drifted = outcomes.filter(({ action }) => action !== "unchanged" && action !== "kept");
  return {
    checkedAt,
    state: drifted.length > 0 ? "drifted" : "clean",
    count: drifted.length,
    objects: drifted.slice(0, maxNamed).map(({ apiVersion, kind, namespace, name, action }) => ({
      ...{ apiVersion, kind, namespace, name },
      change: action === "created" ? "missing" : "changed",
    })),
  };
}
