import { readPublicKeys } from "../../formats/public-keys.ts";
import { type KeyField, keyFields, type PublicKeys, type Verification } from "../../model/spec/verify.ts";
import type { Place } from "../place.ts";
import type { SecretSetting } from "../schema/fields.ts";
import type { VerifySetting } from "../schema/verify.ts";

const fieldsFor: Record<"git" | "oci", (KeyField | "secret")[]> = {
  git: ["allowedSigners", "gpgKeys", "secret"],
  oci: ["cosignKey", "secret"],
};

export function buildVerify(
  setting: VerifySetting,
  kind: keyof typeof fieldsFor,
  holder: Place,
): { verify: Verification[] } | undefined {
  if (!setting) return undefined;
  const place = holder.at("verify");
  const { secret, signed } = setting;
  const fields = fieldsFor[kind];
  const verification: Verification = { ...(secret && { secret }), ...(signed && { signed }) };
  for (const field of keyFields) {
    const given = setting[field];
    if (given === undefined) continue;
    if (fields.includes(field)) verification[field] = keysOf(field, given, place.at(field));
    else place.at(field).report(`is not for ${kind}. Use one of: ${fields.join(", ")}.`);
  }
  if (signed && kind !== "git") place.at("signed").report("is only for git.");
  if (!secret && keyFields.every((field) => setting[field] === undefined))
    place.report(`needs one of: ${fields.join(", ")}.`);
  return { verify: [verification] };
}

/** A file is only named here. The worker reads it for each deploy, so a key that is removed stops counting at once. */
function keysOf(field: KeyField, given: SecretSetting, place: Place): PublicKeys {
  if (typeof given !== "string") {
    const { env = "", file } = given;
    return file === undefined
      ? { kind: "env", name: env }
      : { kind: "file", name: file, path: place.absolute(file) };
  }
  const keys = readPublicKeys(field, Buffer.from(given));
  if ("fault" in keys) place.report(`${keys.fault} To name a file, write {file: PATH}.`);
  return { kind: "text", text: given };
}
