import { z } from "zod";
import { ChartRecord } from "../model/chart.ts";
import { sha256 } from "../model/digest.ts";
import { PermanentError } from "../model/errors.ts";
import { type Identity, identityKey } from "../model/identity.ts";
import { ImageOverride } from "../model/images.ts";
import { type JsonMap, stringAt } from "../model/json.ts";
import type { KubeObject } from "../model/object.ts";
import { isHelm } from "../model/spec/helm.ts";
import { sourceFacts } from "../model/spec/source.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import { Suspension } from "../model/suspension.ts";
import { Writer } from "../model/writer.ts";

export const inventoryLabel = "towline.dev/inventory";
const dataKey = "inventory.json";
const format = 1;
/** The API server's limit on a ConfigMap's data. */
const maxBytes = 2 ** 20;

/** What pruning must know of an object once the source no longer has it. Defaults are left out. */
export const InventoryEntry = z.object({
  wave: z.number().optional(),
  keep: z.boolean().optional(),
  /** Towline has never written it: it came with this Helm release. */
  release: z.string().optional(),
});
export type InventoryEntry = z.infer<typeof InventoryEntry>;

/** Identity keys. A deploy that would list too many has `everyObject` for all that the inventory lists. */
const Keys = z.array(z.string());
export const everyObject = "*";

/** Requests that a deploy may have under way. Those for `touches` carry a `resourceVersion` as their precondition. */
export const PendingWrites = z.object({ touches: Keys, creates: Keys });
export type PendingWrites = z.infer<typeof PendingWrites>;

/** A stored format. Unknown keys pass through, so that an older worker drops nothing of a newer one's. */
export const Inventory = z.looseObject({
  format: z.literal(format),
  app: z.string(),
  /** Absent for a target that is only a kubeconfig context. */
  target: z.string().optional(),
  /** A digest of where the app's files come from. */
  source: z.string().optional(),
  /** The deploy that made it, which tells it from one of the same name in another cluster or time. */
  firstDeploy: z.string().optional(),
  /** By identity key. */
  objects: z.record(z.string(), InventoryEntry),
  /** What a stalled worker may yet create: when to stop watching for it, by identity key. */
  strays: z.record(z.string(), z.number()),
  /** How the lane signed its objects in the namespaces that it has left. */
  formerOwners: z.array(z.string()),
  /** The installs that have finished at least once, each with room for small facts of its own. */
  installs: z.record(z.string(), z.record(z.string(), z.string())),
  /** By install, from the first time that it is written. */
  charts: z.record(z.string(), ChartRecord).optional(),
  /** A digest of the objects, without Secrets, whose hooks have all run. */
  hooksRanFor: z.string().optional(),
  /** The Jobs with a time to live that have run, by identity key: a digest of each, and a time before it began. */
  jobs: z.record(z.string(), z.object({ digest: z.string(), since: z.number() })).optional(),
  overrides: z.array(ImageOverride),
  suspension: Suspension.optional(),
  /** The first release of format 1 writes without naming itself here, and keeps all that follows as it finds it. */
  writer: Writer.optional(),
  /** By deploy. */
  pending: z.record(z.string(), PendingWrites).optional(),
  /** The last writer that finished, unless it deleted the app. */
  release: z.object({ deploy: z.string(), revision: z.string().optional(), at: z.string() }).optional(),
  /** The last writer that failed and was rolled back, until its content succeeds. */
  rejected: z.object({ deploy: z.string(), content: z.string() }).optional(),
  deleted: z.object({ deploy: z.string(), by: z.string(), at: z.string() }).optional(),
});
export type Inventory = z.infer<typeof Inventory>;

/** A lane as its cluster knows it. */
export type InventoryLane = Pick<Inventory, "app" | "target">;

export function inventoryLane({ app, target, implicitTarget, copyOf }: AppSpec): InventoryLane {
  if (copyOf) return { app, ...copyOf };
  return implicitTarget ? { app } : { app, target };
}

export function emptyInventory({ app, target }: InventoryLane): Inventory {
  return { format, app, target, objects: {}, strays: {}, formerOwners: [], installs: {}, overrides: [] };
}

export function entriesFor(objects: readonly KubeObject[]): Inventory["objects"] {
  return Object.fromEntries(
    objects.map(({ identity, policy: { wave, keep } }) => [
      identityKey(identity),
      { ...(wave !== 0 && { wave }), ...(keep && { keep }) },
    ]),
  );
}

/** Whether all that is left of the app is this record of its deletion. */
export function recordsDeletion({ deleted, objects }: Inventory): boolean {
  return deleted !== undefined && Object.keys(objects).length === 0;
}

/** The ref and the path are left out: an app that changes them is still the same app. */
export function sourceDigest(spec: AppSpec): string | undefined {
  const source = spec.source ?? spec.installs.find((install) => install.source)?.source;
  if (!source) {
    const recipe = spec.installs[0]?.recipe;
    // An OCI reference may end in a version.
    return isHelm(recipe)
      ? sha256(recipe.chart.replace(/(?::[^/@]*)?(?:@.*)?$/, "")).slice(0, 16)
      : undefined;
  }
  const { identity } = sourceFacts(source);
  return identity === undefined ? undefined : sha256(identity).slice(0, 16);
}

/** A name as part of an object's name or as a label's value. Distinct names stay distinct. */
export function slug(name: string): string {
  if (/^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return name;
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["x"];
  return `${words.join("-").slice(0, 50)}-${sha256(name).slice(0, 10)}`;
}

export function inventoryIdentity({ app, target }: InventoryLane, namespace: string): Identity {
  const parts = target === undefined ? [app] : [app, target];
  return { group: "", kind: "ConfigMap", namespace, name: ["towline", ...parts.map(slug)].join(".") };
}

export function encodeInventory(inventory: Inventory, namespace: string): JsonMap {
  const text = JSON.stringify(inventory);
  if (Buffer.byteLength(text) + dataKey.length > maxBytes) {
    const count = Object.keys(inventory.objects).length;
    throw new PermanentError(
      `The list of ${inventory.app}'s ${count} objects does not fit in a ConfigMap (1 MiB). Split the app in two.`,
    );
  }
  const { name } = inventoryIdentity(inventory, namespace);
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name, namespace, labels: { [inventoryLabel]: slug(inventory.app) } },
    data: { [dataKey]: text },
  };
}

export function decodeInventory(configMap: JsonMap): Inventory {
  const namespace = stringAt(configMap, ["metadata", "namespace"]);
  const name = `The inventory, ConfigMap ${namespace}/${stringAt(configMap, ["metadata", "name"])},`;
  let content: unknown;
  try {
    content = JSON.parse(stringAt(configMap, ["data", dataKey]) ?? "");
    return Inventory.parse(content);
  } catch {
    throw new PermanentError(
      z.object({ format: z.number().gt(format) }).safeParse(content).success
        ? `${name} was written by a newer Towline. Upgrade this one.`
        : `${name} is damaged. Restore it, or delete it: the next deploy then rebuilds it from the last release.`,
    );
  }
}

/** The reverse of `identityKey`. */
export function parseIdentityKey(key: string): Identity {
  const [group = "", kind = "", namespace = "", ...name] = key.split("/");
  return { group, kind, namespace, name: name.join("/") };
}
