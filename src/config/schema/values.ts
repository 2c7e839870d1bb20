import { z } from "zod";
import { Values } from "../../model/values.ts";
import { section, Text } from "./fields.ts";

const ValuesFromSetting = section({
  secret: Text.optional().describe("A Secret in the target's namespace."),
  configMap: Text.optional().describe("A ConfigMap in the target's namespace."),
  key: Text.optional().describe("The key in the Secret or ConfigMap. By default values.yaml."),
  env: Text.optional().describe("An environment variable of the fetch worker."),
  file: Text.optional().describe("A file on the fetch worker's disk."),
  targetPath: z
    .string()
    .regex(
      /^(?:[^.\\[\]]|\\.)+(?:\.(?:[^.\\[\]]|\\.)+)*$/,
      "must be keys with dots between them, such as db.password. Write \\. for a dot in a key.",
    )
    .optional()
    .describe("Where to put the content as one string. Without it, the content is YAML values."),
}).superRefine(({ secret, configMap, env, file, key }, context) => {
  if ([secret, configMap, env, file].filter((name) => name !== undefined).length !== 1) {
    context.addIssue("needs exactly one of: secret, configMap, env, file.");
  } else if (key !== undefined && (env ?? file) !== undefined) {
    context.addIssue("has a key, which only a secret or a configMap takes.");
  }
});
export type ValuesFromSetting = z.infer<typeof ValuesFromSetting>;

/** The options of every kind of install that takes values. */
export const valueOptions = {
  values: Values.optional().describe("A target's values are merged over its app's."),
  valuesFrom: z
    .array(ValuesFromSetting)
    .optional()
    .describe("Values that are read on each deploy. Later entries win, and values wins over all."),
};
