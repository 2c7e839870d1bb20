import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { eventually } from "../support/eventually.ts";
import { kubectl } from "../support/kubectl.ts";
import type { Json } from "./support/site.ts";

/** The folders in fixtures/. record.mjs says how to add one. */
export const releases = ["36c1241"];

export function fixturePath(...path: string[]) {
  return join(fileURLToPath(new URL("fixtures", import.meta.url)), ...path);
}

export function fixture(...path: string[]): Json {
  return JSON.parse(readFileSync(fixturePath(...path), "utf8"));
}

/** Gives the namespace these objects and no others, with the field owners that they had. */
export async function restoreObjects(namespace: string, items: Json[]) {
  const send = (args: string[], content: object) =>
    kubectl([...args, "--filename=-"], { input: JSON.stringify(content) });
  // Stored specs fix the namespace's name, so a sandbox that is reused still has the last run's objects.
  await kubectl(["create", "namespace", namespace]).catch(() =>
    kubectl(["delete", "deployments,replicasets,pods,configmaps,secrets", "--all", "-n", namespace]),
  );
  const list = { apiVersion: "v1", kind: "List", items };
  await send(["create", "--validate=false"], list);
  // Creating makes kubectl the owner of each field. A write that changes no field may set the owners.
  await eventually(() => send(["replace", "--validate=false"], list));
  const { items: stored } = JSON.parse(await send(["get", "--output=json", "--show-managed-fields"], list));
  const ownedByTowline = ({ metadata }: Json) =>
    metadata.managedFields.flatMap(({ manager, fieldsV1 }: Json) =>
      manager === "towline" ? [fieldsV1] : [],
    );
  expect(stored.map(ownedByTowline)).toEqual(items.map(ownedByTowline));
}

/** The version that each of an app's ConfigMaps holds, by name. */
export async function versions(namespace: string, app: string) {
  const { items } = JSON.parse(await kubectl(["get", "--raw", `/api/v1/namespaces/${namespace}/configmaps`]));
  return Object.fromEntries(
    items
      .filter(({ metadata: { name } }: Json) => name === app || name.startsWith(`${app}-only-`))
      .map(({ metadata, data }: Json) => [metadata.name, data.version]),
  );
}

/** What `versions` gives when the app is wholly at that version, with all others pruned. */
export function only(app: string, version: string) {
  return { [app]: version, [`${app}-only-${version}`]: version };
}
