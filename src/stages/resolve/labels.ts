import { isMap, type Json, type JsonMap, valueAt } from "../../model/json.ts";

export type Labels = Readonly<Record<string, string>>;

/**
 * Puts each label on the object and on its pod templates, wherever the key is missing. Selectors are
 * left alone, since they cannot change later. Tells whether it added any.
 */
export function addLabels(body: JsonMap, labels: Labels): boolean {
  const all = Object.entries(labels);
  if (all.length === 0) return false;
  // A change to a pod template restarts its pods, which Towline's own bookkeeping must never do.
  const forPods = all.filter(([key]) => !key.startsWith("towline.dev/"));
  const templates = body.kind === "CustomResourceDefinition" ? [] : podTemplatesIn(body);
  return [addMissing(body, all), ...templates.map((template) => addMissing(template, forPods))].includes(
    true,
  );
}

function podTemplatesIn(value: Json): JsonMap[] {
  if (Array.isArray(value)) return value.flatMap(podTemplatesIn);
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    isMap(child) && isPodTemplate(key, child) ? [child] : podTemplatesIn(child),
  );
}

function isPodTemplate(key: string, value: JsonMap): boolean {
  // A custom resource may embed a pod's spec where its schema has no place for metadata.
  const takesMetadata = /template(spec)?$/i.test(key) || isMap(value.metadata);
  return takesMetadata && Array.isArray(valueAt(value, ["spec", "containers"]));
}

function addMissing(owner: JsonMap, labels: readonly [string, string][]): boolean {
  const metadata = owner.metadata ?? {};
  const present = valueAt(metadata, ["labels"]) ?? {};
  // Anything else is the API server's to refuse.
  if (!isMap(metadata) || !isMap(present)) return false;
  const missing = labels.filter(([key]) => !Object.hasOwn(present, key));
  if (missing.length === 0) return false;
  owner.metadata = { ...metadata, labels: { ...present, ...Object.fromEntries(missing) } };
  return true;
}
