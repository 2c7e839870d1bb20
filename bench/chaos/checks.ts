import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { decodeInventory, inventoryLabel, parseIdentityKey } from "../../src/inventory/format.ts";
import type { Cluster } from "../../src/kube/cluster.ts";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import { findIrregularities, type Irregularities, type Write } from "./audit.ts";
import { generationLabel, passwordAt } from "./content.ts";
import type { Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

// Each check gives a line for every breach that it finds.

export function unfinishedRequests({ unfinished, lost }: Traffic): string[] {
  return [...[...unfinished].map((id) => `${id} has not ended`), ...lost.map((id) => `${id} was lost`)];
}

/** All faults pass, and the source is always valid. */
export function failedDeploys({ finished }: Traffic): string[] {
  return [...finished.values()]
    .filter(({ deploy }) => deploy.state !== "succeeded" && deploy.state !== "superseded")
    .map(({ deploy }) => `${deploy.id} of ${deploy.app} is ${deploy.state}: ${deploy.error?.message}`);
}

export function irregularitiesOf(lane: Lane, writes: readonly Write[], traffic: Traffic): Irregularities {
  return findIrregularities(
    writes.filter(({ namespace }) => namespace === lane.name),
    {
      has: (generation, name) => name.startsWith("towline.") || lane.objects(generation).has(name),
      appliedAt: (time) => traffic.applied(lane, time),
    },
  );
}

export function describeWrite({ at, effect, namespace, name, generation }: Write): string {
  const content = generation === undefined ? "" : ` as of generation ${generation}`;
  return `${effect} of ${namespace}/${name}${content}, at ${new Date(at).toISOString()}`;
}

/** What Towline has in a lane's namespace. */
export interface Holdings {
  lane: Lane;
  /** By name. */
  objects: Map<string, JsonMap>;
  listed: string[];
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

export function staleObjects({ lane, objects }: Holdings): string[] {
  const essence = (object: JsonMap | undefined): string =>
    stringAt(object, ["metadata", "labels", generationLabel]) ??
    stringAt(object, ["data", "value"]) ??
    "nothing";
  return [...lane.objects()]
    .map(([name, wanted]) => ({ name, wanted: essence(wanted), found: essence(objects.get(name)) }))
    .filter(({ wanted, found }) => wanted !== found)
    .map(({ name, wanted, found }) => `${lane.name}/${name} holds ${found} in place of ${wanted}`);
}

/** `excused` are late creates, which the lane's next deploy is to remove. */
export function orphans({ lane, objects, listed }: Holdings, excused: readonly Write[] = []): string[] {
  const wanted = [...lane.objects().keys()];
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

/** Searches what each process wrote, what the server said, and Redis's append-only file. */
export async function leaks(site: Site, traffic: Traffic): Promise<string[]> {
  const passwords = site.lanes.flatMap(({ shape, generation }) =>
    Array.from({ length: generation }, (_, n) => passwordAt(shape, n + 1)),
  );
  const logins = [site.secrets.git, site.secrets.registry].map((password) => `bot:${password}`);
  const spellings = [...Object.values(site.secrets), ...logins, ...passwords].flatMap((secret) => [
    secret,
    Buffer.from(secret).toString("base64"),
  ]);
  const journal = join(site.redis.directory, "appendonlydir");
  const files = [
    ...[site.server, ...site.workers].map(({ log }) => log),
    ...(await readdir(journal)).map((name) => join(journal, name)),
  ];
  const outputs = new Map([["the API", [...traffic.heard].join("\n")]]);
  for (const file of files) outputs.set(file, await readFile(file, "latin1"));
  return [...outputs].flatMap(([where, text]) => {
    const found = spellings.find((spelling) => text.includes(spelling));
    return found ? [`${where}: ${text.slice(0, text.indexOf(found)).slice(-80)}${found}`] : [];
  });
}
