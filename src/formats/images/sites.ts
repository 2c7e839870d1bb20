import { isMap, type Json, type JsonMap, stringAt } from "../../model/json.ts";
import type { ImageSite } from "../../model/object.ts";

export const placeholderMarker = "XXXXXbegin_get_image_";

const containerLists = new Set<unknown>(["containers", "initContainers", "ephemeralContainers"]);

/** Every container's image, at any depth and in any kind, and every string that holds a placeholder. */
export function findImageSites(body: JsonMap): ImageSite[] {
  // A schema's defaults and examples may look like containers, but nothing runs them.
  const mayRunContainers = body.kind !== "CustomResourceDefinition";
  const sites: ImageSite[] = [];
  const path: (string | number)[] = [];

  const isContainerImage = (): boolean =>
    path.at(-1) === "image" && typeof path.at(-2) === "number" && containerLists.has(path.at(-3));

  const visit = (parent: Json, step: string | number, value: Json): void => {
    path.push(step);
    if (typeof value !== "string") descend(value);
    else if (value.includes(placeholderMarker) || (mayRunContainers && value && isContainerImage())) {
      sites.push({ path: [...path], container: stringAt(parent, ["name"]) ?? "", value });
    }
    path.pop();
  };

  const descend = (value: Json): void => {
    if (Array.isArray(value)) for (const [index, item] of value.entries()) visit(value, index, item);
    else if (isMap(value)) for (const [key, item] of Object.entries(value)) visit(value, key, item);
  };

  descend(body);
  return sites;
}
