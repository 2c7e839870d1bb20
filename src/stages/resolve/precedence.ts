import { PermanentError } from "../../model/errors.ts";
import { describeScoped, faultOfResult, type ImageOverride } from "../../model/images.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { DeployTerms } from "../stage.ts";
import { describePlace, type Occurrence } from "./occurrences.ts";
import { highestPins, overridesToKeep, type Pin, rankPins } from "./pins.ts";
import { promote } from "./promotion.ts";

/** All that can be decided without a cluster's objects or a registry. */
export interface Pinned {
  pins: Map<Occurrence, Pin>;
  overrides: ImageOverride[];
  warnings: string[];
}

const wording: Record<Pin["reason"], string> = {
  fixed: "fixed image",
  artifact: "build artifact",
  promoted: "promoted image",
  kept: "kept override",
  config: "config's fixed image",
};

export function pinImages(
  occurrences: readonly Occurrence[],
  { options, promotedImages }: Pick<DeployTerms, "options" | "promotedImages">,
  { fixedImages: config }: Pick<AppSpec, "fixedImages">,
  kept: readonly ImageOverride[],
): Pinned {
  const promotion = promote(promotedImages ?? [], occurrences);
  const { builds: artifacts = [], fixedImages: fixed = [] } = options;
  const ranked = rankPins({ config, kept, promoted: promotion.fixed, artifacts, fixed }, occurrences);
  const warnings = warnOfUnused(ranked, occurrences);

  const before = highestPins(ranked);
  const lapses = options.resetImages || options.updateImages;
  const pins = highestPins(lapses ? ranked.filter(({ reason }) => reason !== "kept") : ranked);
  for (const occurrence of options.updateImages ? occurrences : []) {
    if (occurrence.query) pins.delete(occurrence);
    const pin = before.get(occurrence);
    if (pin && pin !== pins.get(occurrence)) {
      warnings.push(`${describePlace(occurrence)}: --update-images overrides the ${describePin(pin)}.`);
    }
  }

  for (const [occurrence, pin] of pins) checkResult(occurrence, pin);
  for (const occurrence of promotion.unclear) {
    if (["fixed", "artifact"].includes(pins.get(occurrence)?.reason ?? "")) continue;
    warnings.push(
      `${describePlace(occurrence)}: not promoted, since the other deploy has no clear counterpart.`,
    );
  }
  for (const occurrence of artifacts.length > 0 ? occurrences : []) {
    if (occurrence.reference || pins.has(occurrence)) continue;
    warnings.push(`${describePlace(occurrence)}: this is not an image reference, so it stays as it is.`);
  }
  return { pins, overrides: overridesToKeep(ranked, pins), warnings };
}

function checkResult(occurrence: Occurrence, pin: Pin): void {
  const { resultImage } = pin.fixed;
  const fault = resultImage !== occurrence.source && faultOfResult({ image: occurrence.image, resultImage });
  if (fault) throw new PermanentError(`${describePlace(occurrence)}: the ${describePin(pin)} ${fault}.`);
}

/** Throws if none of a request's images is used, so that CI cannot pass having deployed nothing. */
function warnOfUnused(ranked: readonly Pin[], occurrences: readonly Occurrence[]): string[] {
  const requested = ranked.filter(({ reason }) => reason === "fixed" || reason === "artifact");
  const unused = requested.filter(({ matches }) => matches.length === 0).map(describeSelector);
  if (unused.length > 0 && unused.length < requested.length) {
    return unused.map((selector) => `The ${selector} matches no image of the app.`);
  }
  if (unused.length === 0) return [];
  const used = [...new Set(occurrences.map(({ image }) => image))].sort();
  const hint = used.length > 0 ? `It uses ${listSome(used)}; "towline images" shows where.` : "It has none.";
  throw new PermanentError(`no image of the app matches the ${listSome(unused)}. ${hint}`);
}

function describePin({ reason, fixed }: Pin): string {
  return `${wording[reason]} ${fixed.resultImage}`;
}

function describeSelector({ reason, fixed }: Pin): string {
  return `${wording[reason]} ${describeScoped(fixed)}`;
}

function listSome(items: readonly string[]): string {
  return items.slice(0, 10).join(", ") + (items.length > 10 ? ` and ${items.length - 10} more` : "");
}
