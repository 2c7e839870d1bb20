import { type JsonMap, mapAt } from "../../model/json.ts";

/** Every value of a Secret, as written and decoded. */
export function secretValues(secret: JsonMap): string[] {
  const values = (field: string): string[] =>
    Object.values(mapAt(secret, [field]) ?? {})
      .filter((value) => typeof value !== "object")
      .map(String);
  const decoded = values("data").map((value) => Buffer.from(value, "base64").toString());
  return [...values("stringData"), ...values("data"), ...decoded];
}

/** Moves `stringData` into `data`, where a key that is dropped later is really removed. */
export function foldStringData(secret: JsonMap): void {
  const folded = Object.entries(mapAt(secret, ["stringData"]) ?? {}).map(([key, text]) => [
    key,
    Buffer.from(String(text ?? "")).toString("base64"),
  ]);
  delete secret.stringData;
  if (folded.length > 0) secret.data = { ...mapAt(secret, ["data"]), ...Object.fromEntries(folded) };
}
