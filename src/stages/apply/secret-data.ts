import { PermanentError } from "../../model/errors.ts";
import { isMap, type JsonMap, mapAt } from "../../model/json.ts";

/** Every value of a Secret, as written and decoded. */
export function secretValues(secret: JsonMap): string[] {
  const values = (field: string): string[] =>
    Object.values(mapAt(secret, [field]) ?? {})
      .filter((value) => typeof value !== "object")
      .map(String);
  const decoded = values("data").map((value) => Buffer.from(value, "base64").toString());
  return [...values("stringData"), ...values("data"), ...decoded];
}

/**
 * Moves `stringData` into `data`, where a key that is dropped later is really removed. It refuses
 * what is not text itself, because the API server's refusal would spell out the value.
 */
export function foldStringData(secret: JsonMap, description: string): void {
  const texts = (field: string): [string, string][] => {
    const map = secret[field] ?? {};
    if (!isMap(map)) throw new PermanentError(`${description}: ${field} must be a map of keys to strings.`);
    return Object.entries(map).map(([key, value]) => {
      if (typeof value === "string" || value === null) return [key, value ?? ""];
      throw new PermanentError(`${description}: ${field}.${key} must be a string. Put its value in quotes.`);
    });
  };
  const data = texts("data");
  const folded = texts("stringData").map(([key, text]) => [key, Buffer.from(text).toString("base64")]);
  delete secret.stringData;
  if (folded.length > 0) secret.data = Object.fromEntries([...data, ...folded]);
}
