import { type JsonMap, mapAt } from "../../model/json.ts";

/** Moves `stringData` into `data`, where a key that is dropped later is really removed. */
export function foldStringData(secret: JsonMap): void {
  const folded = Object.entries(mapAt(secret, ["stringData"]) ?? {}).map(([key, text]) => [
    key,
    Buffer.from(String(text ?? "")).toString("base64"),
  ]);
  delete secret.stringData;
  if (folded.length > 0) secret.data = { ...mapAt(secret, ["data"]), ...Object.fromEntries(folded) };
}
