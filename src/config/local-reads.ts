import { isDeepStrictEqual } from "node:util";
import type { AppSpec } from "../model/spec/spec.ts";
import type { ValuesFrom } from "../model/spec/values-from.ts";
import type { Config } from "./config.ts";

export type LocalValues = Extract<ValuesFrom, { kind: "env" | "file" }>;

export function valuesFromOf(recipe: { kind: string; valuesFrom?: ValuesFrom[] } | undefined): ValuesFrom[] {
  return recipe?.valuesFrom ?? [];
}

function localValuesOf({ installs }: AppSpec): LocalValues[] {
  return installs
    .flatMap(({ recipe, ifChart }) => [...valuesFromOf(recipe), ...valuesFromOf(ifChart)])
    .filter((entry) => entry.kind === "env" || entry.kind === "file");
}

/** Whether deploying the spec reads values from a worker's environment or disk. */
export function readsLocalValues(spec: AppSpec): boolean {
  return localValuesOf(spec).length > 0;
}

/** A spec can come from a request, so only a worker's own config says what the worker may read, and where. */
export function configuredEntry(config: Config, app: string, wanted: LocalValues): LocalValues | undefined {
  const asWritten = ({ kind, name, targetPath }: LocalValues): unknown => [kind, name, targetPath];
  return (config.apps.get(app) ?? [])
    .flatMap(localValuesOf)
    .find((entry) => isDeepStrictEqual(asWritten(entry), asWritten(wanted)));
}
