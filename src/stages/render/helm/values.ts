import { readValuesFile } from "../../../formats/helm/chart.ts";
import { formatSetPath, parseSet } from "../../../formats/helm/set.ts";
import {
  isMap,
  type Json,
  type JsonMap,
  type JsonPath,
  stringifyJson,
  valueAt,
} from "../../../model/json.ts";
import type { HelmRecipe } from "../../../model/spec/helm.ts";
import { mergeValues } from "../../../model/values.ts";
import type { FetchedInstall } from "../../outputs.ts";

export interface HelmValues {
  /** For one values file. Its nulls remove the chart's defaults. */
  values: JsonMap;
  /** The flags that win over it. */
  flags: string[];
}

export function helmValues(
  files: readonly (readonly [file: string, content: Buffer])[],
  { valuesReused, valuesRead }: Pick<FetchedInstall, "valuesReused" | "valuesRead">,
  { values: written, set }: Pick<HelmRecipe, "values" | "set">,
): HelmValues {
  const inFiles = files.map(([file, content]) => readValuesFile(content, file));
  const values = mergeValues(valuesReused, ...inFiles, valuesRead, written);
  const byPath = Array.isArray(set) ? [] : Object.entries(set);
  // Helm applies every --set after every --set-json, whatever their order.
  const isOverridden = (path: string): boolean =>
    byPath.some(([over]) => path === over || path.startsWith(`${over}.`) || path.startsWith(`${over}[`));
  // In a file Helm reads each number as a float, and only --set keeps all the digits.
  const exact = bigIntegers(values, []).filter(([path]) => !isOverridden(path));
  const flags = [...exact, ...byPath].map(([path, value]) => {
    const flag = typeof value === "bigint" || Number.isSafeInteger(value) ? "--set" : "--set-json";
    return `${flag}=${path}=${stringifyJson(value)}`;
  });
  return { values, flags: [...flags, ...(Array.isArray(set) ? set.map((text) => `--set=${text}`) : [])] };
}

/** Those of `paths` at which an install gives no value, as `--set` spells them. */
export function unsetAmong(paths: readonly JsonPath[], values: JsonMap, set: HelmRecipe["set"]): string[] {
  const assignments = Array.isArray(set)
    ? set.map(parseSet)
    : Object.keys(set).map((path) => parseSet(`${path}=`));
  const given = mergeValues(values, ...assignments);
  return paths.filter((path) => !covers(given, path)).map(formatSetPath);
}

function covers(given: Json | undefined, [key, ...rest]: JsonPath): boolean {
  return key !== undefined && isMap(given) ? covers(valueAt(given, [key]), rest) : given !== undefined;
}

/** Past 64 bits, `--set` would make text of it. */
function bigIntegers(value: Json, path: JsonPath): [path: string, value: Json][] {
  if (typeof value === "bigint")
    return BigInt.asIntN(64, value) === value ? [[formatSetPath(path), value]] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => bigIntegers(item, [...path, index]));
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => bigIntegers(child, [...path, key]));
}
