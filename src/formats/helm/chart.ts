import { PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap, mapsAt, valueAt } from "../../model/json.ts";
import { mergeValues } from "../../model/values.ts";
import { readYaml } from "../yaml/yaml.ts";

export interface Dependency {
  name: string;
  version: string | undefined;
  /** Absent for one that has to be in `charts/`. */
  repository: string | undefined;
}

/** The name in a `Chart.yaml`. */
export function readChartName(bytes: Uint8Array, file: string): string {
  const name = textAt(readYaml(bytes, file)[0]?.value, "name");
  // Helm makes a directory of it.
  if (name !== undefined && isChartName(name)) return name;
  throw new PermanentError(`${file} needs a name, without slashes, that does not begin with "." or "-".`);
}

export function isChartName(name: string): boolean {
  return /^[^-./\\][^/\\]*$/.test(name);
}

/** The dependencies in a `Chart.yaml`, a `Chart.lock`, or the `requirements` files of older charts. */
export function readDependencies(bytes: Uint8Array, file: string): Dependency[] {
  return mapsAt(readYaml(bytes, file)[0]?.value, ["dependencies"]).map((entry, index) => {
    const name = textAt(entry, "name");
    if (name === undefined || !isChartName(name))
      throw new PermanentError(`${file}: dependency ${index + 1} needs the name of a chart.`);
    return { name, version: textAt(entry, "version"), repository: textAt(entry, "repository") };
  });
}

/** As in Helm, the documents of one file are merged. */
export function readValuesFile(bytes: Uint8Array, file: string): JsonMap {
  const documents = readYaml(bytes, file).map(({ value, line }) => {
    if (isMap(value)) return value;
    throw new PermanentError(`${file}:${line}: values must be a map, such as "replicas: 2".`);
  });
  return mergeValues(...documents);
}

/** Helm reads an unquoted `version: 2` as text too. */
export function textAt(map: Json | undefined, key: string): string | undefined {
  const value = valueAt(map, [key]);
  return typeof value === "object" || value === undefined || value === "" ? undefined : String(value);
}
