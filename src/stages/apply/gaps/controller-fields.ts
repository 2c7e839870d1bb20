import { isMap, mapAt } from "../../../model/json.ts";
import { isBuiltIn, isClusterRole, isSecret } from "../object-kinds.ts";
import { foldStringData } from "../secret-data.ts";
import type { Gap } from "./gap.ts";
import { type Place, sitesOf } from "./sites.ts";

// Fields that a manifest may name, though the API server or a controller fills them in.

export const stringData: Gap = { kinds: isSecret, tidy: foldStringData };

/** A manifest made with `kubectl get` has these. Server-side apply refuses the first. */
export const exportedMetadata: Gap = {
  tidy(body) {
    const metadata = mapAt(body, ["metadata"]) ?? {};
    for (const field of ["managedFields", "creationTimestamp", "generation", "selfLink"])
      delete metadata[field];
  },
};

const placeholders: readonly [Place, field: string][] = [
  // As part of an item's key, an empty text would not match the default that is stored.
  ["CONTAINER.ports.*", "protocol"],
  ["Service spec.ports.*", "protocol"],
  ["PersistentVolumeClaim spec", "volumeName"],
  ["APIService spec", "caBundle"],
  ["CustomResourceDefinition spec.conversion.webhook.clientConfig", "caBundle"],
  ["MutatingWebhookConfiguration webhooks.*.clientConfig", "caBundle"],
  ["ValidatingWebhookConfiguration webhooks.*.clientConfig", "caBundle"],
];

/** An empty text stands for "not set" in these, and applying it would wipe out what has been filled in. */
export const emptyPlaceholders: Gap = {
  kinds: isBuiltIn,
  tidy(body) {
    for (const [place, field] of placeholders) {
      for (const { map } of sitesOf(body, place)) if (map[field] === "") delete map[field];
    }
  },
};

/** The rules of an aggregated role are its controller's, and must go once it is no longer one. */
export const aggregatedRules: Gap = {
  kinds: isClusterRole,
  tidy(body) {
    if (isMap(body.aggregationRule)) delete body.rules;
  },
  adapt(draft) {
    const { body, live } = draft;
    const isDropped = !body.aggregationRule && draft.owns(["f:aggregationRule"]);
    if (isDropped && !body.rules && live?.rules) draft.remove(["f:rules"]);
  },
};
