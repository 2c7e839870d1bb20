import { z } from "zod";
import type { JsonMap } from "../model/json.ts";
import { mergeValues, Values } from "../model/values.ts";
import type { Place } from "./place.ts";
import type { ValuesFromSetting } from "./schema/values.ts";

const entry = { name: z.string(), targetPath: z.array(z.string()).min(1).optional() };

export const ValuesFrom = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["secret", "configMap"]), ...entry, key: z.string() }),
  z.object({ kind: z.literal("env"), ...entry }),
  /** `name` is as the config spells it, and `path` is where that is on the machine that loaded the config. */
  z.object({ kind: z.literal("file"), ...entry, path: z.string() }),
]);
export type ValuesFrom = z.infer<typeof ValuesFrom>;

/** The fields of every recipe that takes values. */
export const valueFields = { values: Values, valuesFrom: z.array(ValuesFrom) };

interface ValueOptions {
  values?: JsonMap | undefined;
  valuesFrom?: ValuesFromSetting[] | undefined;
}

export function buildValues(
  options: ValueOptions | undefined,
  override: ValueOptions | undefined,
  place: Place,
): { values: JsonMap; valuesFrom: ValuesFrom[] } {
  return {
    values: mergeValues(options?.values, override?.values),
    valuesFrom: (override?.valuesFrom ?? options?.valuesFrom ?? []).map((one) => buildEntry(one, place)),
  };
}

function buildEntry(setting: ValuesFromSetting, place: Place): ValuesFrom {
  const { secret, configMap, env, file = "", key = "values.yaml", targetPath } = setting;
  const keys = targetPath?.match(/(?:[^.\\]|\\.)+/g)?.map((step) => step.replace(/\\(.)/g, "$1"));
  const target = keys && { targetPath: keys };
  if (secret) return { kind: "secret", name: secret, key, ...target };
  if (configMap) return { kind: "configMap", name: configMap, key, ...target };
  if (env) return { kind: "env", name: env, ...target };
  return { kind: "file", name: file, path: place.absolute(file), ...target };
}
