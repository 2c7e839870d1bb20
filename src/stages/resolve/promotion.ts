import type { FixedImage, SeenImage } from "../../model/images.ts";
import { type Occurrence, scopeOf } from "./occurrences.ts";
import { groupByRepository } from "./pins.ts";

export interface Promotion {
  fixed: FixedImage[];
  /** The promoted deploy used their repository, but it is unclear which of its images is theirs. */
  unclear: Occurrence[];
}

/** Carries another deploy's images over to this one. Namespaces differ between targets, so they never count. */
export function promote(report: readonly SeenImage[], occurrences: readonly Occurrence[]): Promotion {
  const promotion: Promotion = { fixed: [], unclear: [] };
  const theirs = groupByRepository(report);
  for (const [repository, ours] of groupByRepository(occurrences)) {
    const seen = theirs.get(repository);
    if (!seen) continue;
    // Where this target runs two versions on purpose, the other's single one must not replace both.
    const image = ours.every(({ source }) => source === ours[0]?.source) ? ours[0]?.image : undefined;
    const forAll = soleResult(seen);
    if (image && forAll) {
      promotion.fixed.push({ image, resultImage: forAll });
      continue;
    }
    for (const occurrence of ours) {
      const scope = scopeOf(occurrence);
      const sameContainer = seen.filter(({ container }) => container === scope.container);
      const resultImage =
        soleResult(sameContainer.filter(({ deployment }) => deployment === scope.deployment)) ??
        (image && soleResult(sameContainer));
      if (resultImage) promotion.fixed.push({ image: occurrence.image, resultImage, ...scope });
      else promotion.unclear.push(occurrence);
    }
  }
  return promotion;
}

export function soleResult([first, ...others]: readonly SeenImage[]): string | undefined {
  return others.every(({ resultImage }) => resultImage === first?.resultImage)
    ? first?.resultImage
    : undefined;
}
