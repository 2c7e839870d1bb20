import type { ImageOverride } from "../../model/images.ts";
import type { ImageSite } from "../../model/object.ts";
import { Registries } from "../../registry/client.ts";
import { TagCache } from "../../registry/tag-cache.ts";
import { findInventory } from "../find-inventory.ts";
import type { Rendered, Resolved } from "../outputs.ts";
import { done, type Services, type Stage, type StageContext } from "../stage.ts";
import { awaitImages } from "./awaited-images.ts";
import { type Choice, chooseImages, updates, wantsFullReport } from "./choose.ts";
import { readDeployed } from "./deployed.ts";
import { describePlace, findOccurrences, type Occurrence } from "./occurrences.ts";
import { pinImages } from "./precedence.ts";
import { reportImages } from "./report.ts";
import { rewriteObjects } from "./rewrite.ts";
import { besideRolledOut, matchRolledOut } from "./rolled-out.ts";
import { shownChoices } from "./shown.ts";

/** Decides every image and adds the configured labels. */
export function resolveStage(services: Services, registries = new Registries()): Stage<Rendered, Resolved> {
  return async (
    { namespace, directories, objects, secrets, releases, bundles, charts, chartSecret },
    context,
    checkpoint,
  ) => {
    for (const secret of secrets ?? []) context.secrets.add(secret);
    const { deploy, spec } = context;
    const occurrences = findOccurrences(objects, spec.images);
    const kept = occurrences.length > 0 ? await readKeptOverrides(namespace, context) : [];
    const rolledOut = matchRolledOut(deploy.rolledOutImages ?? [], occurrences);
    const terms = { ...deploy, promotedImages: deploy.promotedImages ?? rolledOut.chosen };
    const { pins, overrides, warnings } = pinImages(
      occurrences,
      terms,
      spec,
      besideRolledOut(kept, rolledOut),
    );
    for (const one of rolledOut.unclear.filter((occurrence) => !pins.has(occurrence)))
      warnings.push(
        `${describePlace(one)}: chosen anew, since the rollout's first target has no clear counterpart.`,
      );

    const needsDeployed = (one: Occurrence): boolean =>
      wantsFullReport(deploy) || (one.query !== undefined && !pins.has(one) && !updates(deploy, one.query));
    const deployed = await readDeployed(occurrences.filter(needsDeployed), services.blobs, context);
    const shownFor = shownChoices(deploy.shownImages ?? []);
    const known = occurrences.map((one) => ({
      occurrence: one,
      pin: pins.get(one),
      deployedImage: deployed.get(one),
      shown: shownFor(one) ?? rolledOut.found.get(one),
    }));
    const choices = await chooseImages(known, new TagCache(services, registries, context), context);
    const images = choices.map(({ resultImage }) => resultImage);
    const awaited = await awaitImages(images, registries, context, checkpoint);
    if (awaited) return awaited;

    const labels = { ...spec.labels, ...deploy.options.labels };
    const rewritten = await rewriteObjects(services, objects, siteValues(choices), labels);
    for (const warning of warnings) context.warn(warning);
    return done({
      namespace,
      objects: rewritten,
      images: reportImages(choices, directories),
      overrides,
      ...(secrets && { secrets }),
      ...(releases && { releases }),
      ...(bundles && { bundles }),
      ...(charts && { charts }),
      ...(chartSecret && { chartSecret }),
    });
  };
}

async function readKeptOverrides(namespace: string, context: StageContext): Promise<ImageOverride[]> {
  const { offline, resetImages } = context.deploy.options;
  if (offline || resetImages) return [];
  const inventory = await findInventory(context, namespace);
  return inventory?.overrides ?? [];
}

function siteValues(choices: readonly Choice[]): Map<ImageSite, string> {
  const values = new Map<ImageSite, string>();
  // From the back, so that a replacement does not move the placeholders before it.
  for (const { occurrence, resultImage } of choices.toReversed()) {
    const { site, start, end } = occurrence;
    const value = values.get(site) ?? site.value;
    values.set(site, value.slice(0, start) + resultImage + value.slice(end));
  }
  return values;
}
