import type { Cluster } from "../kube/cluster.ts";
import { type ObjectRef, objectRef } from "../kube/wire.ts";
import { ChartSecret } from "../model/chart.ts";
import { PermanentError } from "../model/errors.ts";
import { type JsonMap, parseJson, stringAt, stringifyJson } from "../model/json.ts";
import { inventoryIdentity } from "./format.ts";
import type { HistoryAddress } from "./history-secrets.ts";

// A stored format: the Secret `INVENTORY.charts`.

const secretType = "towline.dev/charts.v1";
const dataKey = "charts.json";

export function chartSecretRef(address: HistoryAddress): ObjectRef {
  const { namespace, name } = inventoryIdentity(address, address.namespace);
  return objectRef("v1", "Secret", namespace, `${name}.charts`);
}

export async function readChartSecret(
  cluster: Cluster,
  address: HistoryAddress,
  signal: AbortSignal,
): Promise<ChartSecret | undefined> {
  const secret = await cluster.get(chartSecretRef(address), { signal });
  return secret && decodeChartSecret(secret);
}

export function encodeChartSecret(content: ChartSecret, address: HistoryAddress): JsonMap {
  const { namespace, name } = chartSecretRef(address).identity;
  const data = { [dataKey]: Buffer.from(stringifyJson(content)).toString("base64") };
  return { apiVersion: "v1", kind: "Secret", type: secretType, metadata: { namespace, name }, data };
}

export function decodeChartSecret(secret: JsonMap): ChartSecret {
  try {
    return ChartSecret.parse(
      parseJson(Buffer.from(stringAt(secret, ["data", dataKey]) ?? "", "base64").toString()),
    );
  } catch {
    // The cause could quote the values.
    const name = ["namespace", "name"].map((key) => stringAt(secret, ["metadata", key])).join("/");
    throw new PermanentError(`Secret ${name} is damaged. Restore it, or delete it.`);
  }
}
