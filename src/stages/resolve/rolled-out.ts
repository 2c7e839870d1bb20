import type { ImageOverride, SeenImage } from "../../model/images.ts";
import { type Occurrence, repositoryKey, scopeOf } from "./occurrences.ts";
import { groupByRepository } from "./pins.ts";
import { soleResult } from "./promotion.ts";

/** What a rollout's first target has resolved, as it bears on a later one. */
export interface RolledOut {
  /** What someone chose by name. It is promoted, and so stays with the lane. */
  chosen: SeenImage[];
  /** What came from a registry or stood in the source. It stays with no lane, or it would stop their updates. */
  found: Map<Occurrence, SeenImage>;
  /** The first target asked a registry the same, and it is unclear which of its answers is theirs. */
  unclear: Occurrence[];
}

/** A target's own `fixedImages`, tag rule or line in the source is its own, and is neither carried nor replaced. */
export function matchRolledOut(report: readonly SeenImage[], occurrences: readonly Occurrence[]): RolledOut {
  const chosen = report.filter(({ reason }) => ["fixed", "artifact", "promoted", "kept"].includes(reason));
  const theirs = groupByRepository(
    report.filter((seen) => seen.reason !== "config" && !chosen.includes(seen)),
  );
  const rolledOut: RolledOut = { chosen, found: new Map(), unclear: [] };
  for (const occurrence of occurrences) {
    const { image, query, source } = occurrence;
    const alike = (theirs.get(repositoryKey(image)) ?? []).filter(({ reason, versionFilter, resultImage }) =>
      query ? versionFilter === query.policy.description : reason === "source" && resultImage === source,
    );
    const { container, deployment } = scopeOf(occurrence);
    const inContainer = alike.filter((seen) => seen.container === container);
    const [match] =
      [inContainer.filter((seen) => seen.deployment === deployment), inContainer, alike].find(soleResult) ??
      [];
    if (match) rolledOut.found.set(occurrence, match);
    else if (alike.length > 0) rolledOut.unclear.push(occurrence);
  }
  return rolledOut;
}

/** The lane's overrides that the rollout's images do not replace. */
export function besideRolledOut(kept: readonly ImageOverride[], { found }: RolledOut): ImageOverride[] {
  const replaced = new Set([...found.keys()].map(({ source }) => source));
  return kept.filter(({ sourceImage }) => !replaced.has(sourceImage));
}
