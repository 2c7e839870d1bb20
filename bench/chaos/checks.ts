import { isDeepStrictEqual } from "node:util";
import { decodeInventory, inventoryLabel, parseIdentityKey } from "../../src/inventory/format.ts";
import type { Cluster } from "../../src/kube/cluster.ts";
import type { Deploy } from "../../src/model/deploy.ts";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import type { Write } from "./audit.ts";
import { generationLabel } from "./content.ts";
import type { Holdings, Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import type { Receipt, Traffic } from "./traffic.ts";

// Each check gives a line for every breach that it finds.

export function unfinishedRequests({ unfinished }: Traffic): string[] {
  return [...unfinished.keys()].map((id) => `${id} has not ended`);
}

/** A request may be lost only if Redis was flushed after it, or it came while the replica was cut off. */
export function lostRequests({ first, redis }: Site, { lost }: Traffic): string[] {
  const wentWithRedis = ({ install, sentAt, acceptedAt }: Receipt): boolean =>
    install === first && redis.losses.some(({ since, until }) => acceptedAt >= since && sentAt <= until);
  return lost.filter((receipt) => !wentWithRedis(receipt)).map(({ id }) => `${id} was lost`);
}

/** All faults pass and the source is always valid, so only a suspension may turn a deploy away. */
export function failedDeploys({ lanes }: Site, { finished }: Traffic): string[] {
  const metSuspension = ({ app, kind, refused, createdAt, finishedAt = "" }: Deploy): boolean =>
    kind === "deploy" &&
    refused?.gate === "suspension" &&
    lanes
      .flatMap(({ name, suspensions }) => (name === app ? suspensions : []))
      .some(
        ({ requestedAt, refusesUntil }) =>
          Date.parse(finishedAt) >= requestedAt && Date.parse(createdAt) <= refusesUntil,
      );
  return finished
    .map(({ deploy }) => deploy)
    .filter(
      (deploy) => deploy.state !== "succeeded" && deploy.state !== "superseded" && !metSuspension(deploy),
    )
    .map(({ id, app, state, error }) => `${id} of ${app} is ${state}: ${error?.message}`);
}

export function describeWrite({ at, effect, namespace, name, generation }: Write): string {
  const content = generation === undefined ? "" : ` as of generation ${generation}`;
  return `${effect} of ${namespace}/${name}${content}, at ${new Date(at).toISOString()}`;
}

export async function readHoldings(cluster: Cluster, lane: Lane): Promise<Holdings> {
  const kinds = { ConfigMap: "v1", Secret: "v1", Pod: "v1", Deployment: "apps/v1" };
  const lists = Object.entries(kinds).map(([kind, apiVersion]) =>
    cluster.list({ apiVersion, kind, namespace: lane.name }),
  );
  const all = (await Promise.all(lists)).flat();
  const metadata = (object: JsonMap, ...path: string[]): string =>
    stringAt(object, ["metadata", ...path]) ?? "";
  const ours = all.filter(
    (object) =>
      metadata(object, "annotations", "towline.dev/owner") && !metadata(object, "deletionTimestamp"),
  );
  const listed = all
    .filter((object) => metadata(object, "labels", inventoryLabel))
    .flatMap((inventory) => Object.keys(decodeInventory(inventory).objects))
    .map((key) => parseIdentityKey(key).name);
  return { lane, objects: new Map(ours.map((object) => [metadata(object, "name"), object])), listed };
}

export function staleObjects({ lane, objects }: Holdings, generation = lane.generation): string[] {
  const essence = (object: JsonMap | undefined): string =>
    stringAt(object, ["metadata", "labels", generationLabel]) ??
    stringAt(object, ["data", "value"]) ??
    "nothing";
  return [...lane.objects(generation)]
    .map(([name, wanted]) => ({ name, wanted: essence(wanted), found: essence(objects.get(name)) }))
    .filter(({ wanted, found }) => wanted !== found)
    .map(({ name, wanted, found }) => `${lane.name}/${name} holds ${found} in place of ${wanted}`);
}

/** `excused` are late creates, which the lane's next deploy is to remove. */
export function orphans(
  { lane, objects, listed }: Holdings,
  excused: readonly Write[],
  generation = lane.generation,
): string[] {
  const wanted = [...lane.objects(generation).keys()];
  const isExcused = (name: string): boolean =>
    excused.some((write) => write.namespace === lane.name && write.name === name);
  const left = [...objects.keys()].filter((name) => !wanted.includes(name) && !isExcused(name));
  return [
    ...left.map((name) => `${lane.name}/${name} is left over`),
    ...(isDeepStrictEqual(listed.toSorted(), wanted.toSorted())
      ? []
      : [`${lane.name} lists ${listed}, not ${wanted}`]),
  ];
}

export function undoneRollbacks({ suspensions }: Lane, lateCreates: readonly Write[]): string[] {
  return suspensions.flatMap(({ rollback }) =>
    rollback?.found
      ? [
          ...staleObjects(rollback.found, rollback.restores),
          ...orphans(rollback.found, lateCreates, rollback.restores),
        ]
      : [],
  );
}
