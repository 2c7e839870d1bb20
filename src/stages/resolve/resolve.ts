import { parseImageReference } from "../../model/image-reference.ts";
import type { ImageSite } from "../../model/object.ts";
import type { Rendered, Resolved } from "../outputs.ts";
import { done, type Services, type Stage } from "../stage.ts";
import { rewriteObjects } from "./rewrite.ts";

/** Decides every image and adds the configured labels. */
export function resolveStage(services: Services): Stage<Rendered, Resolved> {
  return async ({ namespace, objects }, { deploy: { options }, spec }) => {
    const values = new Map<ImageSite, string>();
    for (const site of objects.flatMap(({ images }) => images)) {
      const reference = parseImageReference(site.value);
      const build = options.builds?.findLast(({ imageName }) => imageName === reference?.name);
      if (build && !reference?.digest) values.set(site, build.tag);
    }
    const labels = { ...spec.labels, ...options.labels };
    const rewritten = await rewriteObjects(services, objects, values, labels);
    return done({ namespace, objects: rewritten, images: [], overrides: [] });
  };
}
