import { PermanentError } from "../../model/errors.ts";
import { type JsonMap, mapAt } from "../../model/json.ts";

/** How every value that SOPS has encrypted starts, in YAML, JSON, dotenv and INI files alike. */
const ciphertext = "ENC[AES256_GCM,data:";

export function holdsSopsCiphertext(content: Buffer): boolean {
  return content.includes(ciphertext);
}

export function isSopsDocument(document: JsonMap): boolean {
  const sops = mapAt(document, ["sops"]);
  if (sops && ["mac", "version", "lastmodified"].some((key) => key in sops)) return true;
  // A tool that keeps only the fields it knows drops `sops` and leaves the values.
  const values = ["data", "stringData"].flatMap((field) => Object.values(mapAt(document, [field]) ?? {}));
  return values.some((value) => typeof value === "string" && value.startsWith(ciphertext));
}

export function sopsRefusal(subject: string): PermanentError {
  return new PermanentError(
    `${subject} is encrypted with SOPS, which Towline does not decrypt. Decrypt it before deploying, or leave it out of the install.`,
  );
}
