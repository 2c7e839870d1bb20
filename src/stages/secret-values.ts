import { type JsonMap, mapAt } from "../model/json.ts";

/** Every value of a Secret, as written and decoded. */
export function secretValues(secret: JsonMap): string[] {
  const values = (field: string): string[] =>
    Object.values(mapAt(secret, [field]) ?? {})
      .filter((value) => typeof value !== "object")
      .map(String);
  const decoded = values("data").map((value) => Buffer.from(value, "base64").toString());
  return [...values("stringData"), ...values("data"), ...decoded];
}
