import { sha256 } from "../model/digest.ts";
import { isMap, type Json, type JsonMap } from "../model/json.ts";
import type { EncryptedPart } from "./sops/file.ts";

/** Takes the place of a text that a render must not have. It is valid as a name, a label and base64. */
export const standIn = "withheld";

/** Tells only whether the value is a whole number or a boolean, so that it still fits where that is needed. */
export function standInForText(text: string): string {
  if (/^\d+$/.test(text)) return "1";
  return /^(?:true|false)$/.test(text) ? "true" : standIn;
}

/** The same keys and types, with none of the values. */
export function withStandIns(map: JsonMap): JsonMap {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, standInFor(value)]));
}

function standInFor(value: Json): Json {
  if (Array.isArray(value)) return value.map(standInFor);
  if (isMap(value)) return withStandIns(value);
  if (typeof value === "string") return standIn;
  return value === null ? null : typeof value === "boolean" ? true : 1;
}

const encryptedValue = /(["']?)ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]*,tag:[\w+/=]*,type:(\w+)\]\1/g;

/** The file as if it were decrypted. Each stand-in follows from its ciphertext, and so changes when the value does. */
export function withoutCiphertext(parts: readonly (string | EncryptedPart)[]): Buffer {
  return Buffer.from(parts.map((part) => (typeof part === "string" ? part : replaceValues(part))).join(""));
}

function replaceValues(part: EncryptedPart): string {
  const text =
    part.format === "binary"
      ? standIn + sha256(part.text).slice(0, 8)
      : part
          .withMetadata({})
          .replace(part.format === "json" ? /(?<=^\{)"sops":\{\},?/ : /^(?:sops: .*|\[sops\])\n/m, "")
          .replace(encryptedValue, (whole, quote: string, type: string) => {
            const digest = sha256(whole.replaceAll(quote, "")).slice(0, 8);
            if (type === "int" || type === "float") return String(1 + (Number.parseInt(digest, 16) % 1000));
            return type === "bool" ? "true" : quote + standIn + digest + quote;
          });
  return part.isBase64 ? Buffer.from(text).toString("base64") : text;
}
