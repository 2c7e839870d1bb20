import { z } from "zod";
import { Values } from "../values.ts";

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
