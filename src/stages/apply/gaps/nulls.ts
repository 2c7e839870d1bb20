import { isMap, type Json, type JsonMap } from "../../../model/json.ts";
import { isCustom } from "../object-kinds.ts";
import type { Gap } from "./gap.ts";

/** Under Helm a null in one of these maps is an empty text, and pods may need its key. */
const textMaps =
  /(?:^|\.)(?:labels|annotations|matchLabels|nodeSelector|selector)$|^(?:data|stringData|binaryData)$/;

/**
 * kubectl drops every null, where server-side apply takes it for a value. A custom resource keeps those that its schema
 * allows, since they may mean something, as in a chart's values.
 */
export const nulls: Gap = {
  tidy(body, { identity, likeKubectl }) {
    const isOwnSchema = isCustom(identity);
    for (const { map, key, parent } of nullsIn(body, "")) {
      if (isOwnSchema && !/^(?:metadata(?:\.|$)|$)/.test(parent)) continue;
      // kubectl too makes an empty text of an object's own annotation.
      const isText = parent === "metadata.annotations" || (!likeKubectl && isTextMap(map, parent));
      if (isText) map[key] = "";
      else delete map[key];
    }
  },
  amend({ body }, { causes }) {
    // The API server writes a map's keys in either way.
    const refused = nullsIn(body, "").filter(({ key, parent }) =>
      causes.some(({ field }) => field === `${parent}.${key}` || field === `${parent}[${key}]`),
    );
    for (const { map, key } of refused) delete map[key];
    return refused.length > 0;
  },
};

/** A Service's `selector` is one, and a Deployment's is not. */
function isTextMap(map: JsonMap, path: string): boolean {
  return textMaps.test(path) && !("matchLabels" in map || "matchExpressions" in map);
}

function nullsIn(value: Json, parent: string): { map: JsonMap; key: string; parent: string }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => nullsIn(item, `${parent}[${index}]`));
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    if (child === null) return [{ map: value, key, parent }];
    return typeof child === "object" ? nullsIn(child, parent ? `${parent}.${key}` : key) : [];
  });
}
