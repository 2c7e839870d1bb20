import type { Cluster } from "../kube/cluster.ts";
import type { WriteOptions } from "../kube/options.ts";
import { type ObjectRef, objectRef, refOf } from "../kube/wire.ts";
import { PermanentError } from "../model/errors.ts";
import { type JsonMap, stringAt } from "../model/json.ts";
import { DeployId } from "../model/past-deploy.ts";
import { type InventoryLane, inventoryIdentity, slug } from "./format.ts";

// A stored format. One deploy is one run of bytes, cut into the Secrets `INVENTORY.DEPLOY.PART`.

const secretType = "towline.dev/history.v1";
const laneLabel = "towline.dev/history";
const deployLabel = "towline.dev/deploy";
const orderAnnotation = "towline.dev/order";
const partsAnnotation = "towline.dev/parts";
const stateAnnotation = "towline.dev/state";
const dataKey = "deploy";
/** The API server's limit on a Secret's data is 1 MiB. */
const partBytes = 1_000_000;
const maxParts = 32;

export type HistoryAddress = InventoryLane & { namespace: string };

/** The Secrets of one deploy, without their data. */
export interface HistoryEntry {
  deploy: string;
  /** Higher for a later deploy. */
  order: number;
  isRelease: boolean;
  parts: number;
  secrets: ObjectRef[];
}

/** Oldest first. */
export async function listHistory(
  cluster: Cluster,
  address: HistoryAddress,
  signal?: AbortSignal,
): Promise<HistoryEntry[]> {
  const found = await cluster.list(
    { apiVersion: "v1", kind: "Secret", namespace: address.namespace },
    {
      labelSelector: `${laneLabel}=${labelOf(address)}`,
      fieldSelector: `type=${secretType}`,
      metadataOnly: true,
      signal,
    },
  );
  const entries = new Map<string, HistoryEntry>();
  for (const secret of found) {
    const deploy = DeployId.safeParse(stringAt(secret, ["metadata", "labels", deployLabel])).data;
    if (!deploy) continue;
    const annotation = (name: string): string => stringAt(secret, ["metadata", "annotations", name]) ?? "";
    const number = (name: string): number => (/^\d{1,15}$/.test(annotation(name)) ? +annotation(name) : 0);
    const entry = entries.get(deploy) ?? {
      deploy,
      order: number(orderAnnotation),
      isRelease: annotation(stateAnnotation) === "succeeded",
      parts: number(partsAnnotation),
      secrets: [],
    };
    entry.secrets.push(refOf(secret));
    entries.set(deploy, entry);
  }
  return [...entries.values()].sort((a, b) => a.order - b.order);
}

export async function readHistoryEntry(
  cluster: Cluster,
  address: HistoryAddress,
  { deploy, parts }: HistoryEntry,
  signal?: AbortSignal,
): Promise<Buffer> {
  if (parts > maxParts) throw new PermanentError(`it has more than the limit of ${maxParts} Secrets`);
  const chunks: Buffer[] = [];
  for (let part = 1; part <= parts; part++) {
    const ref = partRef(address, deploy, part);
    const data = stringAt(await cluster.get(ref, { signal }), ["data", dataKey]);
    if (data === undefined) throw new PermanentError(`its Secret ${ref.identity.name} is missing`);
    chunks.push(Buffer.from(data, "base64"));
  }
  return Buffer.concat(chunks);
}

/** Gives the entry as it is then stored. */
export async function writeHistoryEntry(
  cluster: Cluster,
  address: HistoryAddress,
  { deploy, order, isRelease }: Omit<HistoryEntry, "parts" | "secrets">,
  content: Buffer,
  options: WriteOptions,
): Promise<HistoryEntry> {
  const parts = Math.ceil(content.length / partBytes);
  if (parts > maxParts) throw new PermanentError(`It would take more than the limit of ${maxParts} Secrets.`);
  const labels = { [laneLabel]: labelOf(address), [deployLabel]: deploy };
  const annotations = {
    [orderAnnotation]: String(order),
    [partsAnnotation]: String(parts),
    [stateAnnotation]: isRelease ? "succeeded" : "failed",
  };
  const secrets = Array.from({ length: parts }, (_, at) => partRef(address, deploy, at + 1));
  for (const [at, { identity }] of secrets.entries()) {
    const body: JsonMap = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: identity.name, namespace: identity.namespace, labels, annotations },
      type: secretType,
      data: { [dataKey]: content.toString("base64", at * partBytes, (at + 1) * partBytes) },
    };
    await cluster.apply(body, { ...options, metadataOnly: true });
  }
  return { deploy, order, isRelease, parts, secrets };
}

/** Those beyond the newest `keep`. A run of failures pushes out neither the last release nor the way back from it. */
export function surplusOf(entries: readonly HistoryEntry[], keep: number): HistoryEntry[] {
  const spared = entries.filter(({ isRelease }) => isRelease).slice(-Math.min(keep, 2));
  return entries.slice(0, -keep).filter((entry) => !spared.includes(entry));
}

function labelOf({ app, target }: InventoryLane): string {
  return slug(target === undefined ? app : `${app}/${target}`);
}

function partRef(address: HistoryAddress, deploy: string, part: number): ObjectRef {
  const { name } = inventoryIdentity(address, address.namespace);
  return objectRef("v1", "Secret", address.namespace, `${name}.${deploy}.${part}`);
}
