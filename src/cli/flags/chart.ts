import { readFileSync } from "node:fs";
import type { HelmSetting } from "../../config/schema/helm.ts";
import { readValuesFile } from "../../formats/helm/chart.ts";
import { parseSet } from "../../formats/helm/set.ts";
import { holdsSopsCiphertext, sopsRefusal } from "../../formats/manifests/sops.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import type { JsonMap } from "../../model/json.ts";
import { mergeValues } from "../../model/values.ts";
import type { AppFlags } from "./flags.ts";

/** The `helm` options that `--values` and `--set` stand for. The files are this machine's, not the source's. */
export function chartSetting({ values = [], set = [] }: AppFlags): HelmSetting | undefined {
  if (values.length + set.length === 0) return undefined;
  for (const text of set) asUsage("--set", () => parseSet(text));
  return { values: mergeValues(...values.map((file) => asUsage("--values", () => readValues(file)))), set };
}

function readValues(file: string): JsonMap {
  const content = readFileSync(file);
  if (holdsSopsCiphertext(content)) throw sopsRefusal(file);
  return readValuesFile(content, file);
}

function asUsage<T>(flag: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`${flag}: ${messageOf(error)}`);
  }
}
